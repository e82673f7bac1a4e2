// Stockham's form of the mixed-radix FFT, which goes back and forth between two arrays and so needs
// no reordering. A real signal goes through it as a complex one of half the size.

#include "linnet/feat/fft.h"

#include <cmath>
#include <cstdint>
#include <numbers>

namespace linnet {
namespace {

using Complex = RealFft::Complex;

Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imag + b.imag}; }
Complex operator-(Complex a, Complex b) { return {a.real - b.real, a.imag - b.imag}; }
Complex operator*(Complex a, Complex b) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}
Complex TimesMinusI(Complex a) { return {a.imag, -a.real}; }
Complex Conjugate(Complex a) { return {a.real, -a.imag}; }
FftLanes SquaredSize(Complex a) { return a.real * a.real + a.imag * a.imag; }

/// One round. It splits each of `count` interleaved transforms into `radix` of this `length`.
struct Round {
  int64_t radix;
  int64_t count;
  int64_t length;
  std::span<const Complex> roots;

  /// exp(-2 pi i power / (radix * length)).
  Complex Root(int64_t power) const { return roots[2 * count * power]; }

  void ByFours(const Complex* in, Complex* out) const {
    const int64_t quarter = count * length;
    for (int64_t k = 0; k < length; ++k, in += count, out += 4 * count) {
      for (int64_t i = 0; i < count; ++i) {
        const Complex even_sum = in[i] + in[i + 2 * quarter];
        const Complex even_difference = in[i] - in[i + 2 * quarter];
        const Complex odd_sum = in[i + quarter] + in[i + 3 * quarter];
        const Complex odd_difference = TimesMinusI(in[i + quarter] - in[i + 3 * quarter]);
        out[i] = even_sum + odd_sum;
        out[i + count] = (even_difference + odd_difference) * Root(k);
        out[i + 2 * count] = (even_sum - odd_sum) * Root(2 * k);
        out[i + 3 * count] = (even_difference - odd_difference) * Root(3 * k);
      }
    }
  }

  /// By the definition of the transform.
  void ByAnyRadix(const Complex* in, Complex* out) const {
    const int64_t part = count * length;
    for (int64_t k = 0; k < length; ++k, in += count) {
      for (int64_t bin = 0; bin < radix; ++bin, out += count) {
        for (int64_t i = 0; i < count; ++i) {
          Complex sum = in[i];
          for (int64_t term = 1, power = bin; term < radix; ++term) {
            sum = sum + in[i + term * part] * Root(power * length);
            power += power + bin < radix ? bin : bin - radix;
          }
          out[i] = sum * Root(bin * k);
        }
      }
    }
  }
};

}  // namespace

RealFft::RealFft(int size) : roots_(size), values_(size / 2), spare_(size / 2) {
  int rest = size / 2;
  for (; rest % 4 == 0; rest /= 4) radices_.push_back(4);
  for (int factor = 2; rest > 1; ++factor) {
    for (; rest % factor == 0; rest /= factor) radices_.push_back(factor);
  }
  for (int k = 0; k < size; ++k) {
    const double angle = -2 * std::numbers::pi * k / size;
    roots_[k].real += static_cast<float>(std::cos(angle));
    roots_[k].imag += static_cast<float>(std::sin(angle));
  }
}

void RealFft::Transform() {
  Round round{.radix = 1, .count = 1, .length = std::ssize(values_), .roots = roots_};
  for (const int radix : radices_) {
    round = {radix, round.count * round.radix, round.length / radix, roots_};
    radix == 4 ? round.ByFours(values_.data(), spare_.data())
               : round.ByAnyRadix(values_.data(), spare_.data());
    std::swap(values_, spare_);
  }
}

void RealFft::Powers(std::span<const FftLanes> samples, std::span<FftLanes> powers) {
  const size_t half = values_.size();
  for (size_t k = 0; k < half; ++k) values_[k] = {samples[2 * k], samples[2 * k + 1]};
  Transform();
  // Bins k and half - k together hold twice the spectra of the even and of the odd samples.
  for (size_t k = 0; 2 * k <= half; ++k) {
    const Complex mirrored = Conjugate(values_[k == 0 ? 0 : half - k]);
    const Complex of_even = values_[k] + mirrored;
    const Complex of_odd = TimesMinusI(values_[k] - mirrored) * roots_[k];
    powers[k] = SquaredSize(of_even + of_odd) / 4;
    powers[half - k] = SquaredSize(of_even - of_odd) / 4;
  }
}

}  // namespace linnet
