#include "linnet/hmm/topology.h"

#include <algorithm>

namespace linnet {
namespace {

constexpr int kGreatestPhone = 100'000;
constexpr int kEveryEntry = -1;

void ReadTransition(Reader& reader, Topology::State& state) {
  const int destination = reader.ReadSize();
  state.transitions.emplace_back(destination, reader.ReadFloat());
}

Topology::State ReadTextState(Reader& reader, int number) {
  const int found = reader.ReadInt();
  Require(found == number, "found <State> {}, expected {}", found, number);
  Topology::State state;
  if (reader.TryToken("<PdfClass>")) {
    state.forward_class = state.self_loop_class = reader.ReadInt();
  } else if (reader.TryToken("<ForwardPdfClass>")) {
    state.forward_class = reader.ReadInt();
    reader.ExpectToken("<SelfLoopPdfClass>");
    state.self_loop_class = reader.ReadInt();
  }
  while (reader.TryToken("<Transition>")) ReadTransition(reader, state);
  reader.ExpectToken("</State>");
  return state;
}

void WriteTransitions(Writer& writer, const Topology::State& state) {
  for (const auto& [destination, probability] : state.transitions) {
    writer.WriteText("<Transition> ");
    writer.WriteInt(destination);
    writer.WriteFloat(probability);
  }
}

}  // namespace

Topology Topology::Read(Reader& reader) {
  Topology topology;
  reader.ExpectToken("<Topology>");
  if (reader.IsBinary()) {
    topology.ReadBinary(reader);
  } else {
    topology.ReadText(reader);
  }
  reader.ExpectToken("</Topology>");
  return topology;
}

void Topology::ReadText(Reader& reader) {
  while (reader.TryToken("<TopologyEntry>")) {
    reader.ExpectToken("<ForPhones>");
    while (!reader.TryToken("</ForPhones>")) {
      const int phone = reader.ReadInt();
      Require(phone >= 1 && phone <= kGreatestPhone, "found the phone {}, expected 1 to {}", phone,
              kGreatestPhone);
      if (phone >= std::ssize(entry_of_phone_)) entry_of_phone_.resize(phone + 1, -1);
      Require(entry_of_phone_[phone] < 0, "the phone {} is in two entries", phone);
      entry_of_phone_[phone] = static_cast<int>(entries_.size());
    }
    std::vector<State>& states = entries_.emplace_back();
    while (reader.TryToken("<State>"))
      states.push_back(ReadTextState(reader, static_cast<int>(states.size())));
    reader.ExpectToken("</TopologyEntry>");
  }
}

void Topology::ReadBinary(Reader& reader) {
  reader.ReadIntList();  // The phones, which the next list also tells.
  entry_of_phone_ = reader.ReadIntList();
  int entries = reader.ReadInt();
  const bool two_classes = entries == -1;
  if (two_classes) entries = reader.ReadSize();
  while (std::ssize(entries_) < entries) {
    std::vector<State>& states = entries_.emplace_back();
    for (int left = reader.ReadSize(); left > 0; --left) {
      State& state = states.emplace_back();
      state.forward_class = reader.ReadInt();
      state.self_loop_class = two_classes ? reader.ReadInt() : state.forward_class;
      for (int transitions = reader.ReadSize(); transitions > 0; --transitions)
        ReadTransition(reader, state);
    }
  }
}

void Topology::Write(Writer& writer) const {
  writer.WriteToken("<Topology>");
  writer.WriteText("\n");
  if (writer.IsBinary()) {
    WriteBinary(writer);
  } else {
    WriteText(writer);
  }
  writer.WriteToken("</Topology>");
  writer.WriteText("\n");
}

void Topology::WriteText(Writer& writer) const {
  const bool two_classes = HasSelfLoopPdfs();
  for (int entry = 0; entry < std::ssize(entries_); ++entry) {
    writer.WriteText("<TopologyEntry> \n<ForPhones> \n");
    for (const int phone : PhonesOf(entry)) writer.WriteInt(phone);
    writer.WriteText("\n</ForPhones> \n");
    for (int number = 0; const State& state : entries_[entry]) {
      writer.WriteText(fmt::format("<State> {} ", number++));
      if (state.forward_class >= 0) {
        writer.WriteText(two_classes ? fmt::format("<ForwardPdfClass> {} <SelfLoopPdfClass> {} ",
                                                   state.forward_class, state.self_loop_class)
                                     : fmt::format("<PdfClass> {} ", state.forward_class));
      }
      WriteTransitions(writer, state);
      writer.WriteText("</State> \n");
    }
    writer.WriteText("</TopologyEntry> \n");
  }
}

void Topology::WriteBinary(Writer& writer) const {
  const bool two_classes = HasSelfLoopPdfs();
  writer.WriteIntList(PhonesOf(kEveryEntry));
  writer.WriteIntList(entry_of_phone_);
  if (two_classes) writer.WriteInt(-1);
  writer.WriteInt(static_cast<int>(entries_.size()));
  for (const std::vector<State>& states : entries_) {
    writer.WriteInt(static_cast<int>(states.size()));
    for (const State& state : states) {
      writer.WriteInt(state.forward_class);
      if (two_classes) writer.WriteInt(state.self_loop_class);
      writer.WriteInt(static_cast<int>(state.transitions.size()));
      WriteTransitions(writer, state);
    }
  }
}

std::vector<int> Topology::PhonesOf(int entry) const {
  std::vector<int> phones;
  for (int phone = 0; phone < std::ssize(entry_of_phone_); ++phone) {
    if (entry == kEveryEntry ? entry_of_phone_[phone] >= 0 : entry_of_phone_[phone] == entry)
      phones.push_back(phone);
  }
  return phones;
}

const Topology::State& Topology::StateOf(int phone, int state) const {
  const int entry = phone >= 0 && phone < std::ssize(entry_of_phone_) ? entry_of_phone_[phone] : -1;
  Require(entry >= 0 && entry < std::ssize(entries_) && state >= 0 &&
              state < std::ssize(entries_[entry]),
          "the topology has no state {} for the phone {}", state, phone);
  return entries_[entry][state];
}

bool Topology::HasSelfLoopPdfs() const {
  return std::ranges::any_of(entries_, [](const std::vector<State>& states) {
    return std::ranges::any_of(
        states, [](const State& state) { return state.forward_class != state.self_loop_class; });
  });
}

}  // namespace linnet
