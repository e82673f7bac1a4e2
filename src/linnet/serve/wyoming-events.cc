#include "linnet/serve/wyoming-events.h"

namespace linnet::serve {

std::string EventReader::Take(size_t count) {
  while (buffer_.size() < count) buffer_ += source_();
  std::string taken = buffer_.substr(0, count);
  buffer_.erase(0, count);
  return taken;
}

std::string EventReader::TakeLine() {
  size_t end = buffer_.find('\n');
  while (end == std::string::npos && buffer_.size() <= kMostLineBytes) {
    const size_t searched = buffer_.size();
    buffer_ += source_();
    end = buffer_.find('\n', searched);
  }
  if (end > kMostLineBytes)
    throw Refusal(Status::kTooLarge, "found a line of over {} bytes", kMostLineBytes);
  return Take(end + 1);
}

std::string EventReader::TakePart(const Json& header, const std::string& length_name) {
  const int64_t length = CountField(header, length_name).value_or(0);
  if (length > kMostPartBytes) {
    throw Refusal(Status::kTooLarge, "found a {} of {}, expected at most {}", length_name, length,
                  kMostPartBytes);
  }
  return Take(length);
}

Event EventReader::Next() {
  // A web page can post to this port too. Its first line fails here, so its body is never read.
  const Json header = ParseObject(TakeLine());
  Event event{TextField(header, "type")};
  Require(!event.type.empty(), "found an event without a type");
  if (const Json data = header.value("data", Json()); !data.is_null()) {
    Require(data.is_object(), "found an event whose data is not an object");
    event.data = data;
  }
  if (const std::string more = TakePart(header, "data_length"); !more.empty())
    event.data.update(ParseObject(more));
  event.payload = TakePart(header, "payload_length");
  return event;
}

std::string EventBytes(const std::string& type, const Json& data) {
  // Clients limit the length of a line, so the data follows it.
  const std::string data_bytes = Serialized(data);
  return Serialized({{"type", type}, {"data_length", data_bytes.size()}}) + "\n" + data_bytes;
}

}  // namespace linnet::serve
