#include "linnet/train/checkpoint.h"

#include <nlohmann/json.hpp>

#include "linnet/base/checksum.h"
#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/io/matrix-io.h"

namespace linnet {
namespace {

using nlohmann::json;

constexpr std::string_view kMagic = "linnet-checkpoint";
constexpr int kVersion = 1;
constexpr std::string_view kAverage = "average/";
constexpr std::string_view kRecent = "recent/";  // Then the place among those epochs, and a slash.

/// The weights, and what the optimiser remembers. `view` gives a parameter's own.
template <typename View>
std::vector<std::pair<std::string, View>> StateOf(const std::vector<ParameterSlot>& parameters,
                                                  Optimizer& optimizer, const auto& view) {
  std::vector<std::pair<std::string, View>> state;
  for (const ParameterSlot& slot : parameters) {
    state.emplace_back(slot.name, view(*slot.parameter));
    for (const auto& [kind, history] : optimizer.Histories()) {
      if (const auto remembered = history->Of(*slot.parameter))
        state.emplace_back(fmt::format("{}/{}", slot.name, kind), *remembered);
    }
  }
  return state;
}

/// The library would convert any number to it, in range or not.
template <std::integral T>
T CountIn(const json& value) {
  Require(value.is_number_unsigned() &&
              std::cmp_less(value.get<uint64_t>(), std::numeric_limits<T>::max()),
          "it is damaged: found {}, expected a count",
          value.is_number() ? value.dump() : value.type_name());
  return value.get<T>();
}

/// Before 0.3 only the log of the epochs tells it.
int64_t StepsInEpoch(const json& header, const Progress& progress) {
  if (header.contains("steps_in_epoch")) return CountIn<int64_t>(header["steps_in_epoch"]);
  if (progress.metrics.empty()) return progress.steps;
  const auto before = CountIn<int64_t>(json::parse(progress.metrics.back()).at("steps"));
  Require(before <= progress.steps, "it is damaged: its last epoch ends after its last step");
  return progress.steps - before;
}

/// Keys are not in the JSON, because a file's name need not be UTF-8.
DataChoices ReadChoices(const json& header, Input& input) {
  if (!header.contains("train_utterances")) return {};
  const std::vector<std::string> all = Split(input.ReadUpTo(), "\n");
  const auto train = CountIn<int>(header["train_utterances"]);
  Require(train <= std::ssize(all), "it is damaged: found {} keys, expected at least {}",
          all.size(), train);
  return {{all.begin(), all.begin() + train},
          {all.begin() + train, all.end()},
          header.at("symbols").get<std::vector<std::string>>()};
}

}  // namespace

std::string Checkpoint::Encode(const RunIdentity& identity, const DataChoices& choices,
                               const Progress& progress,
                               const std::vector<ParameterSlot>& parameters, Optimizer& optimizer) {
  auto state = StateOf<ConstMatrixView>(
      parameters, optimizer, [](const Parameter& parameter) { return parameter.Value(); });
  for (const auto& [name, average] : progress.averages)
    state.emplace_back(std::string(kAverage) + name, average);
  for (size_t index = 0; index < progress.recent.size(); ++index) {
    for (const auto& [name, value] : progress.recent[index])
      state.emplace_back(fmt::format("{}{}/{}", kRecent, index, name), value);
  }
  json header = {{"version", Version()},
                 {"identity", identity},
                 {"train_utterances", choices.train.size()},
                 {"symbols", choices.symbols},
                 {"steps", progress.steps},
                 {"steps_in_epoch", progress.steps_in_epoch},
                 {"loss", progress.totals.loss},
                 {"weight", progress.totals.weight},
                 {"seconds", progress.seconds},
                 {"metrics", progress.metrics},
                 {"matrices", json::array()}};
  if (const auto [factor, calm_steps] = progress.loss_scale; factor > 0)
    header["loss_scale"] = {factor, calm_steps};
  for (const auto& [name, view] : state) header["matrices"].push_back(name);
  Output body;
  body.Write(header.dump(-1, ' ', false, json::error_handler_t::replace) + "\n");
  Writer writer(body, /*binary=*/true);
  for (const auto& [name, view] : state) WriteMatrix(writer, view);
  for (const auto* part : {&choices.train, &choices.valid}) body.Write(Join(*part, "\n") + "\n");
  return fmt::format("{} {} {:08x}\n", kMagic, kVersion, ChecksumOf(body.Text())) + body.Text();
}

Checkpoint Checkpoint::Decode(const std::string& bytes) try {
  const size_t body = bytes.find('\n') + 1;
  const std::vector<std::string> fields = Split(std::string_view(bytes).substr(0, body));
  if (fields.size() != 3 || fields[0] != kMagic)
    throw Error("found {}, expected a checkpoint", Quoted(bytes.substr(0, 24)));
  Require(fields[1] == std::to_string(kVersion),
          "found version {} of the format, but this Linnet reads up to {}", Quoted(fields[1]),
          kVersion);
  Require(fields[2] == fmt::format("{:08x}", ChecksumOf(std::string_view(bytes).substr(body))),
          "it is damaged: its checksum does not match");
  Input input(bytes.substr(body), "");
  std::string line;
  input.ReadLine(line);
  const json header = json::parse(line);
  Checkpoint checkpoint{
      .version = header.value("version", ""),
      .identity = header.at("identity").get<RunIdentity>(),
      .progress = {.steps = CountIn<int64_t>(header.at("steps")),
                   .totals = {header.at("loss"), header.at("weight")},
                   .seconds = header.at("seconds"),
                   .metrics = header.at("metrics").get<std::vector<std::string>>()}};
  checkpoint.progress.steps_in_epoch = StepsInEpoch(header, checkpoint.progress);
  if (header.contains("loss_scale"))
    checkpoint.progress.loss_scale = {header["loss_scale"].at(0),
                                      CountIn<int>(header["loss_scale"].at(1))};
  Reader reader(input);
  for (const std::string& name : header.at("matrices").get<std::vector<std::string>>()) {
    if (name.starts_with(kAverage)) {
      checkpoint.progress.averages.emplace(name.substr(kAverage.size()), ReadMatrix<float>(reader));
    } else if (name.starts_with(kRecent)) {
      auto& recent = checkpoint.progress.recent;
      const auto prefix = [&] { return fmt::format("{}{}/", kRecent, std::ssize(recent) - 1); };
      if (recent.empty() || !name.starts_with(prefix())) recent.emplace_back();
      Require(name.starts_with(prefix()), "it is damaged: found {} out of order", Quoted(name));
      recent.back().emplace(name.substr(prefix().size()), ReadMatrix<float>(reader));
    } else {
      checkpoint.matrices.emplace(name, ReadMatrix<float>(reader));
    }
  }
  checkpoint.choices = ReadChoices(header, input);
  return checkpoint;
} catch (const json::exception& error) {
  throw Error("it is damaged: {}", error.what());
}

bool Checkpoint::IsOfOtherVersion() const { return Exists() && version != Version(); }

std::vector<std::string> Checkpoint::Changes(const RunIdentity& now) const {
  std::vector<std::string> changes;
  for (const auto& [name, value] : now) {
    const auto old = identity.find(name);
    if (old == identity.end() || old->second == value) continue;
    changes.push_back(name.starts_with("--") ? fmt::format("{} was {} and is now {}", name,
                                                           Quoted(old->second), Quoted(value))
                                             : name + " changed");
  }
  return changes;
}

void Checkpoint::Restore(const std::vector<ParameterSlot>& parameters, Optimizer& optimizer) const {
  for (const auto& [name, view] : StateOf<MatrixView>(
           parameters, optimizer, [](Parameter& parameter) { return parameter.Edit(); })) {
    const auto stored = matrices.find(name);
    Require(stored != matrices.end() && stored->second.NumRows() == view.NumRows() &&
                stored->second.NumCols() == view.NumCols(),
            "it has no '{}' of {} x {}, so it is another network's", name, view.NumRows(),
            view.NumCols());
    Copy(stored->second, view);
  }
  optimizer.Resume(progress.steps);
}

}  // namespace linnet
