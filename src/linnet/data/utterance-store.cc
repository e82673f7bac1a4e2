#include "linnet/data/utterance-store.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <stdexcept>

namespace linnet {
namespace {

/// Not an Error, because it is no fault of the utterance at hand.
void Transfer(const std::string& folder, int64_t bytes, const auto& some) {
  for (int64_t done = 0; done < bytes;) {
    const ssize_t count = some(done);
    if (count <= 0 && errno != EINTR)
      throw std::runtime_error(
          fmt::format("cannot keep the features in '{}': {}", folder, SystemError()));
    done += std::max<ssize_t>(count, 0);
  }
}

}  // namespace

UtteranceStore::UtteranceStore(const std::string& folder) : folder_(folder) {
  std::string path = folder + "/features.partial-XXXXXX";
  file_.Adopt(mkostemp(path.data(), O_CLOEXEC));
  if (file_.Number() < 0) throw Error("cannot write in '{}': {}", folder, SystemError());
  unlink(path.c_str());
}

StorePlace UtteranceStore::Put(ConstMatrixView matrix) {
  const int64_t bytes = matrix.Size() * SizeOf(matrix.Type());
  const int64_t offset = size_.fetch_add(bytes);
  Transfer(folder_, bytes, [&](int64_t done) {
    return pwrite(file_.Number(), matrix.Data() + done, bytes - done, offset + done);
  });
  return {offset, matrix.NumRows(), matrix.NumCols()};
}

void UtteranceStore::Get(StorePlace place, void* to) const {
  const int64_t bytes = int64_t{place.rows} * place.cols * SizeOf(DataType::kFloat);
  Transfer(folder_, bytes, [&](int64_t done) {
    return pread(file_.Number(), static_cast<char*>(to) + done, bytes - done, place.offset + done);
  });
}

CuMatrix<float> UtteranceStore::Matrix(StorePlace place) const {
  CuMatrix<float> matrix(Device::Cpu());
  Get(place, matrix.Resize(place.rows, place.cols).Data());
  return matrix;
}

std::vector<float> UtteranceStore::Samples(StorePlace place, int first, int count) const {
  std::vector<float> samples(count);
  Get({place.offset + int64_t{first} * SizeOf(DataType::kFloat), 1, count}, samples.data());
  return samples;
}

std::vector<int> UtteranceStore::Labels(const Utterance& utterance) const {
  std::vector<int> labels(utterance.labels.cols);
  Get(utterance.labels, labels.data());
  return labels;
}

}  // namespace linnet
