#include "harness.h"
#include "linnet/serve/access.h"
#include "linnet/serve/form.h"
#include "linnet/serve/wyoming-events.h"

namespace linnet::fuzz {
namespace {

void TryForm(const std::string& body) {
  for (const serve::FormField& field : serve::ParseForm(body, "b"))
    Expect(field.value.find("\r\n--b") == std::string::npos, "a field holds its own boundary");
}

/// The events before the first fault, where the bytes arrive in pieces of this size.
std::string EventsOf(std::string_view bytes, size_t piece_size) {
  serve::EventReader reader([&] {
    Require(!bytes.empty(), "the bytes have ended");
    const std::string_view piece = bytes.substr(0, piece_size);
    bytes.remove_prefix(piece.size());
    return std::string(piece);
  });
  std::string events;
  Attempt([&] {
    for (;;) {
      const serve::Event event = reader.Next();
      events += serve::EventBytes(event.type, event.data) + event.payload;
      Attempt([&] { serve::CountField(event.data, "rate"); });
      Attempt([&] { serve::TextsField(event.data, "names"); });
    }
  });
  return events;
}

}  // namespace

/// The bytes are tried as each thing that nnet-serve parses by itself. No file of the tests is a
/// request, so they are also put into the middle of a valid one.
void Try(const std::string& bytes) {
  const std::string opening = "--b\r\nContent-Disposition: form-data; name=a";
  for (const std::string& body : {bytes, opening + bytes + "\r\n\r\nx\r\n--b--"})
    Attempt([&] { TryForm(body); });
  Attempt([&] { serve::BoundaryOf("multipart/form-data;" + bytes); });

  const std::string in_header = R"({"type":"a")" + bytes + "}\n";
  const std::string as_data =
      fmt::format(R"({{"type":"a","data_length":{}}})", bytes.size()) + "\n" + bytes;
  for (const std::string& stream : {bytes, in_header, as_data})
    Expect(EventsOf(stream, 3) == EventsOf(stream, stream.size()), "events depend on their pieces");

  const serve::Request request{.target = bytes, .headers = {{"host", bytes}}};
  request.Path();
  request.Query("key");
  serve::RequireOwnOrigin(request, /*has_key=*/false);
}

}  // namespace linnet::fuzz
