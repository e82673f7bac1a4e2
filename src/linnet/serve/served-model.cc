#include "linnet/serve/served-model.h"

#include "linnet/base/text.h"
#include "linnet/io/model-name.h"

namespace linnet::serve {
namespace {

SearchOptions OptionsFor(const Model& model, SearchOptions options) {
  model.CheckedFrontend();
  if (Task::Of(model).kind == Task::Kind::kFrameClasses && options.segments.empty()) {
    // The other options are meant for the recognisers beside it.
    SearchOptions wake;
    wake.keywords = options.keywords.empty() ? "all" : options.keywords;
    wake.segment = options.segment;
    return wake;
  }
  if (!model.decoder) return options;
  // A decoder gets a plan for each language and prompt, and no request should open a file.
  if (!options.vad.empty())
    options.contents[options.vad] = Input(ModelPath(options.vad)).ReadUpTo();
  if (!options.hot_words_file.empty())
    options.contents[options.hot_words_file] = Input(options.hot_words_file).ReadUpTo();
  return options;
}

}  // namespace

ServedModel::ServedModel(std::string name, const std::string& file, const SearchOptions& options,
                         Metrics& metrics)
    : name_(std::move(name)),
      model_(Model::ReadForInference(file)),
      options_(OptionsFor(model_, options)),
      plan_(NewPlan({})),
      batcher_(name_, metrics),
      live_batcher_(name_, metrics) {}

std::vector<std::string> ServedModel::WakeWords() const {
  std::vector<std::string> words;
  if (Transcribes()) return words;
  if (plan_->GetTask().IsCtc()) {
    for (const std::string& word : Split(options_.keywords, ",")) words.emplace_back(Trim(word));
  } else {
    for (const FrameClass& each : ClassesNamed(model_.symbols, options_.keywords))
      words.push_back(each.name);
  }
  return words;
}

std::vector<std::string> ServedModel::Languages() const {
  if (!model_.decoder) return {};
  if (!model_.decoder->IsMultilingual()) return {"en"};
  std::vector<std::string> codes;
  for (const int token : model_.decoder->languages)
    codes.push_back(model_.decoder->LanguageCode(token));
  return codes;
}

PlanPointer ServedModel::NewPlan(const Choices& choices) const {
  SearchOptions options = options_;
  if (!choices.language.empty()) options.decoder.language = choices.language;
  if (!choices.prompt.empty()) options.decoder.prompt = choices.prompt;
  if (choices.translate) options.decoder.translate = true;
  return std::make_shared<SearchPlan>(model_, std::move(options));
}

PlanPointer ServedModel::PlanFor(const Choices& choices) {
  constexpr size_t kMostPlans = 16;
  if (!model_.decoder) {
    // Such a model does not know its language, and clients name one whatever the model.
    Require(!choices.translate, "the model {} cannot translate; Whisper can", Quoted(name_));
    Require(choices.prompt.empty(), "the model {} takes no prompt; Whisper does", Quoted(name_));
    return plan_;
  }
  if (choices == Choices()) return plan_;
  const std::scoped_lock lock(mutex_);
  if (const auto found = chosen_plans_.find(choices); found != chosen_plans_.end())
    return found->second;
  PlanPointer plan = NewPlan(choices);
  if (chosen_plans_.size() == kMostPlans) chosen_plans_.clear();
  chosen_plans_[choices] = plan;
  return plan;
}

}  // namespace linnet::serve
