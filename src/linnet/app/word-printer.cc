#include "linnet/app/word-printer.h"

#include "linnet/report/markup.h"

namespace linnet {

void WordPrinter::Start(const std::string& key) {
  key_ = key;
  if (format_ == Format::kText) output_.Write(key);
}

void WordPrinter::PrintFrom(Search& search) {
  for (const Word& word : search.TakeSettled()) {
    format_ == Format::kText ? PrintInText(word.text) : PrintLine(word);
    printed_ = 0;
  }
  if (format_ == Format::kText) PrintInText(search.Begun());
  output_.Flush();
}

void WordPrinter::End() {
  if (format_ == Format::kText) output_.Write("\n");
  output_.Flush();
}

void WordPrinter::PrintInText(std::string_view word) {
  if (printed_ == 0 && !word.empty()) output_.Write(" ");
  output_.Write(word.substr(std::exchange(printed_, word.size())));
}

void WordPrinter::PrintLine(const Word& word) {
  const double start = first_seconds_ + frame_seconds_ * word.first_frame;
  const double end = first_seconds_ + frame_seconds_ * word.end_frame;
  if (format_ == Format::kCtm) {
    output_.Write(fmt::format("{} 1 {:.2f} {:.2f} {} {:.3f}\n", key_, start, end - start, word.text,
                              word.confidence));
  } else if (format_ == Format::kKeywords) {
    output_.Write(fmt::format("{} {} {:.2f} {:.3f}\n", key_, word.text, start, word.confidence));
  } else {
    output_.Write(
        fmt::format(R"({{"key":{},"word":{},"start":{:.2f},"end":{:.2f},"confidence":{:.3f}}})"
                    "\n",
                    JsonString(key_), JsonString(word.text), start, end, word.confidence));
  }
}

}  // namespace linnet
