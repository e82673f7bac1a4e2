#include "linnet/io/reader.h"

#include <cmath>

#include "linnet/base/from-chars.h"
#include "linnet/base/text.h"
#include "linnet/io/audio-signature.h"

namespace linnet {
namespace {

using namespace std::string_view_literals;

bool StandsAlone(int byte) { return byte == '[' || byte == ']' || byte == ';'; }

[[noreturn]] void RefuseLongToken(std::string_view start, std::string_view expected) {
  throw Error("{}. A token has at most {} bytes.", Mismatch(start, expected), kLongestToken);
}

}  // namespace

Reader::Reader(Input& input, Content content)
    : input_(input), content_(content), binary_(input.TrySkip("\0B"sv)) {
  if (!binary_) input.TrySkip(kByteOrderMark);
}

bool Reader::AtLineEnd() {
  for (;; input_.Skip(1)) {
    const int byte = input_.Peek();
    if (byte == '#' && content_ == Content::kModel && !binary_) {
      while (!input_.AtNewline() && input_.Peek() != Input::kEnd) input_.Skip(1);
      return true;
    }
    if (input_.AtNewline() || byte == Input::kEnd) return true;
    if (!IsSpace(byte)) return false;
  }
}

bool Reader::AtEnd() {
  while (AtLineEnd()) {
    if (input_.Get() == Input::kEnd) return true;
  }
  return false;
}

std::string_view Reader::PeekToken() {
  if (AtEnd()) return {};
  const int first = input_.Peek();
  size_t size = 1;
  // In text, brackets and tags may touch their neighbours: "[1 2]", "<CellDim> 64<CellClip> 50".
  for (int last = first; size <= kLongestToken && (binary_ || !StandsAlone(first)); ++size) {
    if (!binary_ && first == '<' && last == '>') break;
    last = input_.Peek(size);
    if (last == Input::kEnd || IsSpace(last)) break;
    if (!binary_ &&
        (StandsAlone(last) || last == '<' || (last == '#' && content_ == Content::kModel)))
      break;
  }
  return input_.Peeked(size);
}

std::string_view Reader::PeekWholeToken(std::string_view expected) {
  const std::string_view token = PeekToken();
  if (token.size() > kLongestToken) RefuseLongToken(token, expected);
  return token;
}

void Reader::SkipToken(size_t size) {
  input_.Skip(size);
  if (binary_ && input_.Peek() == ' ') input_.Skip(1);
}

bool Reader::AtTag() { return !AtEnd() && input_.Peek() == '<'; }

bool Reader::TryToken(std::string_view token) {
  if (token.starts_with('<') && !AtTag()) return false;
  if (!EqualsIgnoringCase(PeekToken(), token)) return false;
  SkipToken(token.size());
  return true;
}

void Reader::ExpectToken(std::string_view token) {
  if (!TryToken(token)) Unexpected(token);
}

std::string Reader::ReadToken(std::string_view expected) {
  std::string token(PeekWholeToken(expected));
  if (token.empty()) Unexpected(expected);
  SkipToken(token.size());
  return token;
}

std::string Reader::ReadWord(std::string_view expected) {
  while (IsSpace(input_.Peek())) input_.Get();
  if (input_.Peek() == Input::kEnd) Unexpected(expected);
  size_t size = 1;
  for (; input_.Peek(size) != Input::kEnd && !IsSpace(input_.Peek(size)); ++size) {
    if (size == kLongestToken) RefuseLongToken(input_.Peeked(size), expected);
  }
  std::string word(input_.Peeked(size));
  RequireText(word);
  SkipToken(size);
  return word;
}

template <typename Number>
Number Reader::ReadTextNumber(std::string_view expected) {
  const std::string_view token = PeekWholeToken(expected);
  const auto value = ParseNumber<Number>(token);
  if (!value) {
    const bool comma = token.find(',') != std::string_view::npos;
    Unexpected(expected,
               comma ? " Write decimals with a point, and separate numbers by spaces." : "");
  }
  if (RefusesNonFinite() && !std::isfinite(*value)) Unexpected("a finite number");
  input_.Skip(token.size());
  return *value;
}

template <typename Number>
void Reader::ReadPlainNumbers(std::vector<Number>& values) {
  const std::string_view text = input_.Buffered();
  const char* const end = text.data() + text.size();
  const char* next = text.data();
  while (next != end && *next == ' ') {
    Number value = 0;
    const auto [after, error] = FromChars(next + 1, end, value);
    if (error != std::errc() || after == end || *after != ' ' || !std::isfinite(value) ||
        static_cast<size_t>(after - next) > kLongestToken)
      break;
    values.push_back(value);
    next = after;
  }
  input_.Skip(next - text.data());
}

template void Reader::ReadPlainNumbers(std::vector<float>&);
template void Reader::ReadPlainNumbers(std::vector<double>&);

int Reader::ReadInt() {
  if (!binary_) return ReadTextNumber<int>("an integer");
  if (!input_.TrySkip("\4")) Unexpected("a binary integer");
  return ReadRaw<int32_t>();
}

int Reader::ReadSize() {
  const int size = ReadInt();
  Require(size >= 0, "found {}, expected a size of 0 or more", size);
  return size;
}

double Reader::ReadDouble() {
  if (!binary_) return ReadTextNumber<double>("a number");
  double value = 0;
  if (input_.TrySkip("\4")) {
    value = ReadRaw<float>();
  } else if (input_.TrySkip("\10")) {
    value = ReadRaw<double>();
  } else {
    Unexpected("a binary number");
  }
  Require(!RefusesNonFinite() || std::isfinite(value), "found {}, expected a finite number", value);
  return value;
}

float Reader::ReadFloat() {
  return binary_ ? static_cast<float>(ReadDouble()) : ReadTextNumber<float>("a number");
}

bool Reader::ReadBool() {
  if (binary_) {
    if (input_.TrySkip("T")) return true;
    if (input_.TrySkip("F")) return false;
  } else if (const std::string_view token = PeekToken(); const auto value = ParseBool(token)) {
    input_.Skip(token.size());
    return *value;
  }
  Unexpected("T or F");
}

std::vector<int> Reader::ReadIntList() {
  if (binary_) return ReadRawArray<int32_t>(ReadSize());
  if (!TryToken("[")) Unexpected("'[' and a list of integers");
  std::vector<int> values;
  while (!TryToken("]")) values.push_back(ReadTextNumber<int>("an integer or ']'"));
  return values;
}

void Reader::ReadBytes(void* to, size_t count) {
  Require(input_.Read(to, count) == count, "the data ends early: it is cut short or damaged");
}

void Reader::Unexpected(std::string_view expected, std::string_view hint) {
  RefuseAudio(input_, expected);
  const std::string_view found = PeekToken();
  if (found.empty()) throw Error("the data ends early: expected {}", expected);
  if (binary_) throw Error("found {}, expected {}.{}", Quoted(found), expected, hint);
  throw Error("{}.{}", Mismatch(found, expected), hint);
}

}  // namespace linnet
