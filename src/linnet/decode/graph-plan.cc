#include "linnet/decode/graph-plan.h"

#include <sys/stat.h>

#include "linnet/base/log.h"
#include "linnet/hmm/graph-check.h"

namespace linnet {
namespace {

constexpr float kLiveDelaySeconds = 1;
constexpr float kFileDelaySeconds = 60;

/// The path of a file in the graph's folder, or nothing if there is none.
std::string BesideGraph(const std::string& graph, std::string_view name) {
  struct stat file{};
  if (stat(graph.c_str(), &file) != 0) return "";
  const std::string path = graph.substr(0, graph.rfind('/') + 1).append(name);
  // In WebAssembly, which has no files, stat succeeds and fills in nothing.
  return stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) ? path : "";
}

GraphOptions WithFileNames(GraphOptions options) {
  Require(!options.graph.empty(),
          "found a hybrid model, which needs --graph: the folder of its HCLG.fst and words.txt");
  struct stat file{};
  if (stat(options.graph.c_str(), &file) == 0 && S_ISDIR(file.st_mode))
    options.graph += options.graph.ends_with('/') ? "HCLG.fst" : "/HCLG.fst";
  if (options.words.empty()) options.words = BesideGraph(options.graph, "words.txt");
  return options;
}

DecodingGraph ReadGraphFor(const Hybrid& hybrid, const std::string& name, GraphPlan::Opener open) {
  if (const std::string path = BesideGraph(name, "num_pdfs"); !path.empty()) {
    Input num_pdfs(path);
    CheckNumPdfsFile(num_pdfs, hybrid);
  }
  if (const std::string path = BesideGraph(name, "phones.txt"); !path.empty()) {
    Input phones(path);
    CheckPhonesFile(phones, hybrid);
  }
  Input input = open(name);
  DecodingGraph graph(input);
  AtPosition(input.Name(), [&] { CheckGraphFollowsHmms(graph, hybrid); });
  return graph;
}

NameTable ReadWordsOf(const DecodingGraph& graph, const GraphOptions& options,
                      GraphPlan::Opener open) {
  Require(!options.words.empty(),
          "found no words.txt beside {}; --graph-words gives the names of its words",
          options.graph);
  Input input = open(options.words);
  NameTable words(input);
  if (words.NamesAllUpTo(graph.GreatestWord())) return words;
  for (const DecodingGraph::Arc& arc : graph.Arcs()) {
    Require(arc.word == 0 || words.Find(arc.word) != nullptr,
            "{} has the word {}, but {} has no name for it", options.graph, arc.word, input.Name());
  }
  return words;
}

Pronunciations PronunciationsFor(const Hybrid& hybrid, const GraphOptions& options,
                                 GraphPlan::Opener open) {
  Pronunciations pronunciations(hybrid);
  std::string lexicon = options.lexicon;
  if (lexicon.empty() && pronunciations.Empty())
    lexicon = BesideGraph(options.graph, "phones/align_lexicon.int");
  if (!lexicon.empty()) {
    Input input = open(lexicon);
    pronunciations.ReadLexicon(input);
  }
  if (pronunciations.Empty()) {
    LINNET_WARN(
        "The words' times will be rough: the phones do not mark the ends of words, and there is no "
        "phones/align_lexicon.int beside {}. --graph-lexicon gives it.",
        options.graph);
  }
  return pronunciations;
}

}  // namespace

void GraphOptions::Register(Options& options) {
  options.Add("graph", &graph, "For a hybrid model: Kaldi's graph folder, or its HCLG.fst");
  options.Add("graph-words", &words, "The graph's words.txt, if that is not beside it");
  options.Add("graph-lexicon", &lexicon,
              "The graph's phones/align_lexicon.int, if that is not beside it");
  options.Add("acoustic-scale", &acoustic_scale,
              "Factor on the network's log-likelihoods, against the graph's costs", {1e-3, 100});
  options.Add("beam", &beam, "Drop a graph's paths that cost this much more than the best",
              {0.01, 1e6});
  options.Add("max-active", &max_active, "Most states of the graph to keep in a frame",
              Options::kAtLeastOne);
  options.Add("min-active", &min_active, "Fewest such states, whatever --beam says",
              Options::kNotNegative);
  options.Add("max-delay", &max_delay,
              fmt::format("Seconds after which a graph's best path is final; 0 is {} for live "
                          "audio and {} for files",
                          kLiveDelaySeconds, kFileDelaySeconds),
              {0, 3600});
}

std::string_view GraphOptions::FirstChanged() const {
  const GraphOptions usual;
  if (!graph.empty()) return "graph";
  if (!words.empty()) return "graph-words";
  if (!lexicon.empty()) return "graph-lexicon";
  if (acoustic_scale != usual.acoustic_scale) return "acoustic-scale";
  if (beam != usual.beam) return "beam";
  if (max_active != usual.max_active) return "max-active";
  if (min_active != usual.min_active) return "min-active";
  return max_delay != usual.max_delay ? "max-delay" : "";
}

double GraphOptions::MaxDelay(bool is_live) const {
  if (max_delay > 0) return max_delay;
  return is_live ? kLiveDelaySeconds : kFileDelaySeconds;
}

GraphPlan::GraphPlan(const Hybrid& block, const GraphOptions& given, Opener open)
    : hybrid(block),
      options(WithFileNames(given)),
      graph(ReadGraphFor(hybrid, options.graph, open)),
      words(ReadWordsOf(graph, options, open)),
      pronunciations(PronunciationsFor(hybrid, options, open)),
      prior_offsets(PriorOffsets(hybrid.frame_counts)) {}

}  // namespace linnet
