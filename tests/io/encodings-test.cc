#include <cmath>

#include "linnet/io/matrix-io.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

using namespace std::string_literals;

Plain ParseMatrix(const std::string& bytes) {
  Input input(bytes, "");
  Reader reader(input);
  return ReadMatrix<float>(reader).View();
}

std::string Written(bool binary, const std::function<void(Writer&)>& write) {
  Output output;
  Writer writer(output, binary);
  write(writer);
  return output.Text();
}

TEST_CASE("values are written as Kaldi writes them", "[io]") {
  const CuMatrix<float> matrix({{1, 0.12345678F}, {-3e-9F, 4}});
  const auto write = [&](Writer& writer) {
    writer.WriteToken("<A>");
    writer.WriteInt(-2);
    writer.WriteFloat(0.5);
    writer.WriteBool(true);
    writer.WriteIntList(std::vector{7, 8});
    WriteVector(writer, matrix.View().Rows(1, 1));
    WriteMatrix(writer, matrix);
    WriteMatrix(writer, matrix.View().Rows(0, 0));
  };
  CHECK(Written(false, write) ==
        "<A> -2 0.5 T [ 7 8 ]\n [ -3e-09 4 ]\n [\n  1 0.1234568 \n  -3e-09 4 ]\n [ ]\n");
  const std::string binary = "\0B<A> \4"s + Raw(-2) + "\4" + Raw(0.5F) + "T\4" + Raw(2, 7, 8) +
                             "FV \4" + Raw(2, -3e-9F, 4.0F) + "FM \4" + Raw(2) + "\4" +
                             Raw(2, 1.0F, 0.12345678F, -3e-9F, 4.0F) + "FM \4" + Raw(0) + "\4" +
                             Raw(0);
  CHECK(Written(true, write) == binary);

  Input input(GENERATE_REF(Written(false, write), binary), "");
  Reader reader(input);
  CHECK(reader.TryToken("<a>"));
  CHECK(reader.ReadInt() == -2);
  CHECK(reader.ReadFloat() == 0.5);
  CHECK(reader.ReadBool());
  CHECK(reader.ReadIntList() == std::vector{7, 8});
  CHECK(ReadVector<float>(reader) == std::vector{-3e-9F, 4.0F});
  CHECK(Distance(ReadMatrix<double>(reader).View(), matrix.View()) < 1e-7);
  CHECK(ReadMatrix<float>(reader).NumRows() == 0);
  CHECK(reader.AtEnd());
}

TEST_CASE("a matrix is read in any of its layouts", "[io]") {
  const std::string bytes =
      GENERATE("[ 1 2\n 3 4 ]"s, "[1 2;3 4]"s, "\xef\xbb\xbf [\r\n\r\n\t+1 2E0 \r\n3. 40e-1\r\n]"s,
               "\0BDM \4"s + Raw(2) + "\4" + Raw(2, 1.0, 2.0, 3.0, 4.0));
  CHECK(ParseMatrix(bytes) == Plain{{1, 2}, {3, 4}});
}

TEST_CASE("data may hold infinity and NaN", "[io]") {
  const Plain odd = ParseMatrix("[ -Infinity NAN ]");
  CHECK(odd(0, 0) < -1e308);
  CHECK(std::isnan(odd(0, 1)));
}

TEST_CASE("compressed matrices decode by their formulas", "[io]") {
  using U16 = uint16_t;
  CHECK(Distance(ParseMatrix("\0BCM3 "s + Raw(-1.0F, 510.0F, 1, 3) + "\0\1\xff"s), {{-1, 1, 509}}) <
        1e-6);
  CHECK(Distance(ParseMatrix("\0BCM2 "s + Raw(2.0F, 3.0F, 2, 1, U16{21845}, U16{65535})),
                 {{3}, {5}}) < 1e-6);
  const std::string percentiles =
      Raw(U16{0}, U16{128}, U16{256}, U16{886}, U16{5}, U16{5}, U16{5}, U16{5});
  CHECK(Distance(
            ParseMatrix("\0BCM "s + Raw(0.0F, 65535.0F, 3, 2) + percentiles + "\x20\x80\xc1\1\2\3"),
            {{64, 5}, {192, 5}, {266, 5}}) < 1e-6);
}

TEST_CASE("a damaged matrix is refused with its cause", "[io]") {
  CHECK_REFUSES(ParseMatrix("[ 1 2\n 3 ]"), "1 values in row 2", "expected 2");
  CHECK_REFUSES(ParseMatrix("[ 1 0,25 ]"), "'0,25'", "point");
  CHECK_REFUSES(ParseMatrix("[ 1 \u22122 ]"), "expected UTF-8 text");
  CHECK_REFUSES(ParseMatrix("[ 1 2"), "ends early");
  CHECK_REFUSES(ParseMatrix("RIFF....WAVE"), "audio", "wav-to-feats");
  CHECK_REFUSES(ParseMatrix("\0BFV \4"s + Raw(0)), "'FV'", "a matrix");
  CHECK_REFUSES(ParseMatrix("\0BFM \4"s + Raw(-1)), "-1");
  // No memory is taken on a header's word.
  CHECK_REFUSES(ParseMatrix("\0BFM \4"s + Raw(2'000'000'000) + "\4" + Raw(2'000'000'000, 1.0F)),
                "ends early");
  CHECK_REFUSES(ParseMatrix("\0BCM "s + Raw(0.0F, 1.0F, 2'000'000'000, 2'000'000'000)),
                "ends early");
}

}  // namespace
}  // namespace linnet::test
