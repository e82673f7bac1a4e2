#include "linnet/serve/access.h"
#include "linnet/serve/form.h"
#include "linnet/serve/pcm-decoder.h"
#include "linnet/serve/wyoming-events.h"
#include "support/testing.h"

namespace linnet::serve {
namespace {

using namespace std::string_literals;

bool RefusedFor(std::string_view words, FunctionRef<void()> work) {
  const std::optional<Refusal> refusal = RefusalOf(work);
  const std::string message = refusal ? refusal->what() : "no refusal";
  UNSCOPED_INFO(message);
  return message.find(words) != std::string::npos;
}

/// Its client leaves after the last byte.
EventReader ReaderOf(std::string bytes, size_t piece_size = 1 << 16) {
  return EventReader([bytes = std::move(bytes), piece_size, next = size_t{0}]() mutable {
    if (next >= bytes.size()) throw ClientLeft();
    std::string piece = bytes.substr(next, piece_size);
    next += piece_size;
    return piece;
  });
}

std::string TwoFields() {
  return "a preamble\r\n--xy\r\n"
         "content-disposition: form-data; filename=\"a; name=\\\"b\"; NAME=\"file\"\r\n"
         "Content-Type: audio/wav\r\n\r\n"
         "\r\n\0--xy\r\n--x\r\n"
         "\r\n--xy\r\nContent-Disposition: form-data; name=prompt\r\n\r\n"
         "\r\n--xy--"s;
}

TEST_CASE("a form's fields keep every byte, whatever their file names", "[serve]") {
  const std::string body = TwoFields();
  const auto fields = ParseForm(body, BoundaryOf("Multipart/Form-Data; a=b; Boundary=\"xy\""));
  REQUIRE(fields.size() == 2);
  CHECK(fields[0].name == "file");
  CHECK(std::string(fields[0].value) == "\r\n\0--xy\r\n--x\r\n"s);
  CHECK(fields[1].name == "prompt");
  CHECK(fields[1].value.empty());
}

TEST_CASE("a form that is cut anywhere, or malformed, is refused", "[serve]") {
  const std::string body = TwoFields();
  for (size_t size = 0; size < body.size(); ++size)
    CHECK(RefusedFor("ends before", [&] { ParseForm(body.substr(0, size), "xy"); }));
  CHECK(RefusedFor("without a name", [] { ParseForm("--b\r\nA: b\r\n\r\nc\r\n--b--", "b"); }));
  CHECK(RefusedFor("do not end", [] { ParseForm("--b\r\nA: b\r\n--b--", "b"); }));
  CHECK(RefusedFor("expected multipart", [] { BoundaryOf("application/json; boundary=b"); }));
  CHECK(RefusedFor("with a boundary", [] { BoundaryOf("multipart/form-data"); }));
  std::string many;
  for (int field = 0; field < 101; ++field)
    many += "--b\r\nContent-Disposition: a; name=a\r\n\r\n\r\n";
  CHECK(RefusedFor("over 100 fields", [&] { ParseForm(many + "--b--", "b"); }));
}

TEST_CASE("Wyoming's events do not depend on how their bytes arrive", "[serve]") {
  const std::string chunk =
      R"({"type":"audio-chunk","data":{"rate":1,"width":2},"data_length":14,"payload_length":3})"
      "\n{\"rate\": 8000}\n\0\n"s;
  EventReader reader =
      ReaderOf(chunk + EventBytes("ping", {{"text", "é\n"}}), GENERATE(1, 7, 1000));
  const Event first = reader.Next();
  CHECK(first.type == "audio-chunk");
  CHECK(Serialized(first.data) == R"({"rate":8000,"width":2})");
  CHECK(first.payload == "\n\0\n"s);
  CHECK(TextField(reader.Next().data, "text") == "é\n");
  CHECK_THROWS_AS(reader.Next(), ClientLeft);
}

TEST_CASE("a malformed event is refused before the bytes that it announces", "[serve]") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"POST / HTTP/1.1\r", "expected a JSON object"},
      {"{}", "without a type"},
      {R"({"type":1})", "expected a string"},
      {R"({"type":"a","data":[]})", "not an object"},
      {R"({"type":"a","data_length":-1})", "data_length: found '-1'"},
      {R"({"type":"a","payload_length":1e300})", "a whole number"},
      {R"({"type":"a","payload_length":4194305})", "at most 4194304"},
      {Serialized({{"a", std::vector<int>(20'000)}}), "over 20000 tokens"},
      {std::string(100'000, '['), "nested over 32 deep"},
      {std::string(EventReader::kMostLineBytes + 1, ' '), "a line of over"}};
  for (const auto& each : cases)
    CHECK(RefusedFor(each.second, [&] { ReaderOf(each.first + "\n").Next(); }));
}

TEST_CASE("samples may be cut anywhere, and come out on one scale", "[serve]") {
  PcmDecoder stereo(/*width=*/2, /*channels=*/2);
  CHECK(stereo.Decode("\x02\x01\x04").empty());
  CHECK(stereo.Decode("\x01\xfe\xff\xfc\xff\x01") == std::vector<float>{259, -3});
  CHECK(PcmDecoder(3).Decode("\x80\xff\xff") == std::vector<float>{-0.5});
  CHECK(PcmDecoder(4).Decode("\0\0\0\x80"s) == std::vector<float>{-32768});
  CHECK(RefusedFor("width of 1", [] { PcmDecoder(1).Decode(""); }));
}

TEST_CASE("a target's escapes are undone", "[serve]") {
  const Request request{.target = "/a%2Fb%zz%4?monkey=1&key=x%26y+%"};
  CHECK(request.Path() == "/a/b%zz%4");
  CHECK(request.Query("key") == "x&y+%");
  CHECK(request.Query("model").empty());
}

TEST_CASE("only loopback's names and the server's own pages get in without a key", "[serve]") {
  const auto passes = [](const std::string& host, const std::string& origin, bool has_key) {
    const Request request{.headers = {{"host", host}, {"origin", origin}}};
    return !RefusalOf([&] { RequireOwnOrigin(request, has_key); });
  };
  for (const std::string host : {"LocalHost", "127.0.0.1:80", "127.1.2.3", "[::1]:8000"}) {
    CHECK(passes(host, "", false));
    CHECK(passes(host, "http://" + host, false));
    CHECK_FALSE(passes(host, "null", false));
    CHECK_FALSE(passes(host, "http://" + host + "1", true));
  }
  for (const std::string host : {"", "[", "a.test", "localhost.a.test", "127.0.0.1.a.test:80"}) {
    CHECK_FALSE(passes(host, "http://" + host, false));
    CHECK(passes(host, "https://" + host, true));
  }
}

TEST_CASE("only the whole key passes, and in a query only for a WebSocket", "[serve]") {
  const auto passes = [](const Request& request) {
    return !RefusalOf([&] { RequireKey(request, "abab"); });
  };
  CHECK(passes({.headers = {{"authorization", "bearer abab"}}}));
  for (const std::string guess : {"", "ab", "ababab", "abaB"})
    CHECK_FALSE(passes({.headers = {{"authorization", "Bearer " + guess}}}));
  CHECK(passes({.target = "/?key=abab", .asks_for_websocket = true}));
  CHECK_FALSE(passes({.target = "/?key=abab"}));
}

}  // namespace
}  // namespace linnet::serve
