#include "linnet/io/full/weights-writer.h"

#include "linnet/base/checksum.h"
#include "linnet/base/text.h"
#include "linnet/io/weights-file.h"

namespace linnet {
namespace {

namespace fs = std::filesystem;

/// In the weights' metadata: the name of the text that they were written with.
constexpr const char* kTextKey = "linnet-text";

}  // namespace

WeightsWriter::WeightsWriter(std::string_view text_path) : text_path_(text_path) {
  std::error_code error;
  const bool is_file = FileName::ForWriting(text_path).kind == FileName::Kind::kFile &&
                       !text_path.starts_with("/dev/") &&
                       (!fs::exists(text_path_, error) || fs::is_regular_file(text_path_, error));
  weights_path_ = fs::absolute(text_path_).replace_extension(WeightsFile::kExtension);
  const std::string name = text_path_.filename();
  if (!is_file || name.ends_with(WeightsFile::kExtension) || !IsText(name) || Trim(name) != name)
    throw Error("{}", Mismatch(text_path, "a file for the text, such as model.txt"));
  if (fs::exists(weights_path_, error)) RequireOwnWeights();
}

void WeightsWriter::RequireOwnWeights() const {
  Input input(weights_path_.native());
  auto metadata = AtPosition(input.Name(), [&] { return SafetensorsHeader::Read(input); }).metadata;
  const fs::path owner = metadata[kTextKey];
  const std::string name = weights_path_.filename();
  Require(!owner.empty(),
          "{} is there already, and was not written with a model's text. Move it, or choose "
          "another name.",
          name);
  std::error_code error;
  Require(owner == text_path_.filename() || !fs::exists(weights_path_.parent_path() / owner, error),
          "{} holds the weights of {}. Choose a name that differs before its extension.", name,
          Quoted(owner.native()));
}

std::string WeightsWriter::UnusedName(std::string_view wanted) {
  std::string name = prefix + std::string(wanted);
  for (int count = 2; !names_.insert(name).second; ++count)
    name = fmt::format("{}{}_{}", prefix, wanted, count);
  return name;
}

std::string WeightsWriter::AddValues(std::string_view name, std::string binary_form) {
  // The longest header: the binary mark, a token such as "QM ", and three integers.
  constexpr size_t kLongestHeader = 20;
  std::string_view bytes = contents_.emplace_back(std::move(binary_form));
  Input header(std::string(bytes.substr(0, kLongestHeader)), "");
  Reader reader(header);
  const std::string token = reader.ReadToken("a matrix or a vector");
  RawTensor tensor{UnusedName(name), "F32", sizeof(float), {reader.ReadSize()}, {}};
  if (token[1] == 'M') tensor.shape.push_back(reader.ReadSize());
  if (token[0] == 'D') std::tie(tensor.type, tensor.element_size) = std::pair("F64", 8);
  if (token[0] == 'H') std::tie(tensor.type, tensor.element_size) = std::pair("F16", 2);
  if (token[0] == 'Q') std::tie(tensor.type, tensor.element_size) = std::pair("I8", 1);

  const auto take_from_end = [&](RawTensor& part) {
    size_t size = part.element_size;
    for (const int64_t count : part.shape) size *= count;
    part.bytes = bytes.substr(bytes.size() - size);
    bytes.remove_suffix(size);
    tensors_.push_back(part);
  };
  take_from_end(tensor);
  if (tensor.type == "I8") {
    RawTensor scales{tensor.name + std::string(WeightsFile::kScalesSuffix),
                     "F32",
                     sizeof(float),
                     tensor.shape,
                     {}};
    const bool scales_columns = reader.ReadInt() == 1;
    scales.shape[scales_columns ? 0 : 1] = 1;
    take_from_end(scales);
  }
  return WeightsFile::kReferenceMark + tensor.name;
}

std::string WeightsWriter::AddText(std::string_view name, std::string text) {
  const std::string& bytes = contents_.emplace_back(std::move(text));
  tensors_.push_back({UnusedName(name), "U8", 1, {std::ssize(bytes)}, bytes});
  return WeightsFile::kReferenceMark + tensors_.back().name;
}

void WeightsWriter::WriteFiles(std::string_view text) const {
  uint32_t checksum = 0;
  for (const RawTensor& tensor : tensors_)
    checksum = ChecksumOf(tensor.bytes, ChecksumOf(tensor.name, checksum));
  const std::string id = fmt::format("{:08x}", checksum);

  Output text_file(text_path_.native());
  text_file.Write(fmt::format("{} {}\n{} {}\n", WeightsFile::kFileTag,
                              weights_path_.filename().native(), WeightsFile::kIdTag, id));
  text_file.Write(text);
  Output weights_file(weights_path_.native());
  WriteSafetensors(weights_file, tensors_,
                   {{std::string(WeightsFile::kIdKey), id}, {kTextKey, text_path_.filename()}});
  // A full disk must show before either old file is replaced.
  text_file.Complete();
  weights_file.CloseDurably();
  text_file.Close();
}

}  // namespace linnet
