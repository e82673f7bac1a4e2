// Matrix products and Einstein sums.
#include <algorithm>
#include <map>

#include "linnet/base/text.h"
#include "linnet/tensor/autograd.h"
#include "linnet/tensor/functions.h"

namespace linnet {
namespace {

/// A matrix as a product reads it, without a copy if its rows or its columns are dense.
struct Factor {
  Factor(const Tensor& matrix, Device device)
      : transposed(!matrix.IsContiguous() && matrix.Transpose().IsContiguous()),
        stored(transposed ? matrix.Transpose() : matrix.Contiguous()),
        view(RowsOf(stored, stored.Size(1), device)) {}

  bool transposed;
  Tensor stored;
  ConstMatrixView view;
};

Tensor TimesPacked(const Tensor& a, const Tensor& b) {
  Sizes shape = a.Shape();
  shape.back() = b.Size(1);
  const Tensor out = Uninitialized(shape, b.Type(), b.GetDevice());
  TensorImpl::Of(b).packed->Multiply(RowsOf(a.Detach().Contiguous(), a.Size(-1), b.GetDevice()),
                                     RowsOf(out, b.Size(1)));
  return Record("Matmul", Rule::kLinear, {a, b}, out, [](const BackwardCall& call) -> InputGrads {
    return {Matmul(call.grad, call.in[1].ToDense().Transpose()), {}};
  });
}

/// Of (batch, rows, depth) and (batch, depth, cols).
Tensor BatchProduct(const Tensor& a, const Tensor& b) {
  if (!IsFloating(a.Type())) return (a.Unsqueeze(-1) * b.Unsqueeze(1)).Sum(2).To(a.Type());
  const Tensor out =
      Tensor::Zeros({a.Size(0), a.Size(1), b.Size(2)}, WorkingType(a.Type()), a.GetDevice());
  for (int64_t index = 0; index < a.Size(0) && a.NumElements() > 0 && b.NumElements() > 0;
       ++index) {
    const Factor left(a.Detach()[index].To(out.Type()), out.GetDevice());
    const Factor right(b.Detach()[index].To(out.Type()), out.GetDevice());
    MatrixProduct(1, left.view, Transpose{left.transposed}, right.view, Transpose{right.transposed},
                  0, RowsOf(out[index], out.Size(2)));
  }
  return Record("Matmul", Rule::kReadsValues, {a, b}, out.To(a.Type()),
                [](const BackwardCall& call) -> InputGrads {
                  return {
                      call.If(0, [&] { return BatchProduct(call.grad, call.in[1].Transpose()); }),
                      call.If(1, [&] { return BatchProduct(call.in[0].Transpose(), call.grad); })};
                });
}

Sizes Joined(Sizes first, const Sizes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// A tensor with a letter for each axis.
struct Term {
  Tensor tensor;
  std::string letters;

  bool Has(char letter) const { return letters.find(letter) != std::string::npos; }
  Sizes SizesOf(const std::string& some) const {
    Sizes sizes;
    for (const char letter : some)
      sizes.push_back(tensor.Size(static_cast<int>(letters.find(letter))));
    return sizes;
  }
  Tensor InOrder(const std::string& order) const {
    std::vector<int> axes;
    for (const char letter : order) axes.push_back(static_cast<int>(letters.find(letter)));
    return tensor.Permute(axes);
  }
  Tensor Grouped(const std::string& a, const std::string& b, const std::string& c) const {
    return InOrder(a + b + c).Reshape(
        {CountElements(SizesOf(a)), CountElements(SizesOf(b)), CountElements(SizesOf(c))});
  }

  /// Takes the diagonal of repeated letters, and sums over those that are not `needed`.
  void Simplify(const std::string& needed) {
    for (int axis = static_cast<int>(letters.size()) - 1; axis >= 0; --axis) {
      const auto first = static_cast<int>(letters.find(letters[axis]));
      if (first < axis) {
        const auto along = [&](int which) {
          Sizes shape(letters.size(), 1);
          shape[which] = tensor.Size(axis);
          return Tensor::Range(shape[which], tensor.GetDevice()).View(shape);
        };
        tensor = Where(Eq(along(first), along(axis)), tensor, false);
      } else if (needed.find(letters[axis]) != std::string::npos) {
        continue;
      }
      tensor = tensor.Sum(axis).To(tensor.Type());
      letters.erase(axis, 1);
    }
  }
};

Term Contract(Term a, Term b, const std::string& needed) {
  a.Simplify(needed + b.letters);
  b.Simplify(needed + a.letters);
  std::string batch;
  std::string rows;
  std::string depth;
  std::string cols;
  for (const char letter : a.letters)
    (!b.Has(letter) ? rows : needed.find(letter) != std::string::npos ? batch : depth) += letter;
  std::ranges::copy_if(b.letters, std::back_inserter(cols),
                       [&](char letter) { return !a.Has(letter); });
  const Tensor left = a.Grouped(batch, rows, depth);
  const Tensor right = b.Grouped(batch, depth, cols);
  return {(depth.empty() ? left * right : Matmul(left, right))
              .View(Joined(a.SizesOf(batch + rows), b.SizesOf(cols))),
          batch + rows + cols};
}

std::vector<Term> TermsOf(const std::string& inputs, const std::vector<Tensor>& operands) {
  std::vector<std::string> lists(1);
  for (const char letter : inputs) {
    const bool alphabetic = (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z';
    if (!alphabetic && letter != ',')
      throw Error("{}", Mismatch({&letter, 1}, "letters, commas and one arrow"));
    letter == ',' ? lists.emplace_back() : lists.back() += letter;
  }
  Require(lists.size() == operands.size(), "found {} tensors, expected {}", operands.size(),
          lists.size());
  std::vector<Term> terms;
  std::map<char, int64_t> sizes;
  for (const std::string& letters : lists) {
    const Tensor& tensor = operands[terms.size()];
    Require(tensor.Rank() == std::ssize(letters), "found {} axes for '{}'", tensor.Rank(), letters);
    for (int axis = 0; const char letter : letters) {
      const int64_t size = tensor.Size(axis++);
      const int64_t known = sizes.emplace(letter, size).first->second;
      Require(size == known, "'{}' stands for both {} and {}", letter, known, size);
    }
    terms.push_back({tensor, letters});
  }
  return terms;
}

Tensor SumOfTerms(const std::string& equation, const std::vector<Tensor>& operands) {
  const size_t arrow = equation.find("->");
  const std::string inputs = equation.substr(0, arrow);
  const std::vector<Term> terms = TermsOf(inputs, operands);
  std::string output;
  if (arrow == std::string::npos) {
    std::ranges::copy_if(inputs, std::back_inserter(output), [&](char letter) {
      return letter != ',' && std::ranges::count(inputs, letter) == 1;
    });
    std::ranges::sort(output);
  } else {
    output = equation.substr(arrow + 2);
  }
  for (const char letter : output) {
    Require(letter != ',' && std::ranges::count(output, letter) == 1 &&
                std::ranges::count(inputs, letter) > 0,
            "found '{}' in the result, expected letters of the operands, once each", letter);
  }
  Term total = terms[0];
  for (size_t next = 1; next < terms.size(); ++next) {
    std::string needed = output;
    for (size_t later = next + 1; later < terms.size(); ++later) needed += terms[later].letters;
    total = Contract(total, terms[next], needed);
  }
  total.Simplify(output);
  return total.InOrder(output);
}

}  // namespace

Tensor Matmul(const Tensor& a, const Tensor& b) {
  RequireSameDevice(a, b);
  if (a.Rank() == 0 || b.Rank() == 0 || a.Size(-1) != b.Size(b.Rank() == 1 ? 0 : -2) ||
      a.Type() != b.Type())
    throw Error("cannot multiply {} {} by {} {}", NameOf(a.Type()), Show(a.Shape()),
                NameOf(b.Type()), Show(b.Shape()));
  if (a.Rank() == 1) return Matmul(a.Unsqueeze(0), b).Squeeze(b.Rank() == 1 ? 0 : -2);
  if (b.Rank() == 1) return Matmul(a, b.Unsqueeze(1)).Squeeze(-1);
  if (b.GetLayout() == Layout::kPacked) return TimesPacked(a, b);
  const Sizes leading(a.Shape().begin(), a.Shape().end() - 1);
  if (b.Rank() == 2) {
    const Tensor rows = a.Rank() == 2 ? a : a.Reshape({CountElements(leading), a.Size(-1)});
    return BatchProduct(rows.Unsqueeze(0), b.Unsqueeze(0)).View(Joined(leading, {b.Size(1)}));
  }
  const Sizes batch = BroadcastShapes({leading.begin(), leading.end() - 1},
                                      {b.Shape().begin(), b.Shape().end() - 2});
  const auto stacked = [&](const Tensor& x) {
    return x.Expand(Joined(batch, {x.Size(-2), x.Size(-1)}))
        .Reshape({CountElements(batch), x.Size(-2), x.Size(-1)});
  };
  return BatchProduct(stacked(a), stacked(b)).View(Joined(batch, {a.Size(-2), b.Size(-1)}));
}

Tensor Einsum(std::string_view equation, const std::vector<Tensor>& operands) {
  return WithContext("Einsum " + Quoted(equation),
                     [&] { return SumOfTerms(Join(Split(equation), ""), operands); });
}

}  // namespace linnet
