#include <map>
#include <typeindex>

#include "linnet/io/tables/table-reader.h"
#include "linnet/io/tables/table-writer.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

namespace fs = std::filesystem;

using Table = std::vector<std::pair<std::string, Plain>>;

Table ReadTable(const std::string& rspecifier) {
  Table table;
  for (TableReader<CuMatrix<float>> reader(rspecifier); reader.Next();)
    table.emplace_back(reader.Key(), reader.Value().View());
  return table;
}

Table Sample() {
  return {{"a", {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}}, {"řeč", {{0.5}}}, {"empty", Plain(0, 0)}};
}

void WriteSample(const std::string& wspecifier) {
  TableWriter writer(wspecifier);
  for (const auto& [key, matrix] : Sample()) writer.Write(key, CpuFloat().Make(matrix));
  writer.Close();
}

void WriteText(const std::string& name, const std::string& text, bool close = true) {
  Output output(name);
  output.Write(text);
  if (close) output.Close();
}

TEST_CASE("a table comes back through archives, scripts and pipes", "[io]") {
  const WithPipes pipes;
  const Scratch scratch;
  const std::string mode = GENERATE("t", "b");
  WriteSample("ark,scp," + mode + ":my file.ark,list.scp");
  WriteSample("ark," + mode + ":| gzip >t.gz");
  WriteFile("out.scp", "a one\nřeč | cat >two\n");
  WriteSample("scp,p," + mode + ":out.scp");
  CHECK(ReadTable("ark:my file.ark") == Sample());
  CHECK(ReadTable("scp:list.scp") == Sample());
  CHECK(ReadTable("s,cs,bg,ark:gzip -dc t.gz|") == Sample());
  CHECK(ReadTable("scp:tac list.scp |") == Table{Sample()[2], Sample()[1], Sample()[0]});
  WriteFile("in.scp",
            "\xef\xbb\xbf"
            "a \t one \r\n\r\nřeč cat two |");
  CHECK(ReadTable("scp:in.scp") == Table{Sample()[0], Sample()[1]});
  CHECK_REFUSES(WriteSample("scp:out.scp"), "out.scp", "'empty'");
}

TEST_CASE("a script's ranges include both ends", "[io]") {
  const Scratch scratch;
  WriteSample("ark:t.ark");
  const auto read = [](const std::string& range) {
    WriteFile("list", "k t.ark:2" + range);
    return ReadTable("scp:list").at(0).second;
  };
  CHECK(read("[1:1]") == Plain{{4, 5, 6}});
  CHECK(read("[:,2:2]") == Plain{{3}, {6}, {9}});
  CHECK(read("[2:5,0:1]") == Plain{{7, 8}});
  CHECK_REFUSES(read("[2:6]"), "list:1", "'2:6'", "0:2");
  CHECK_REFUSES(read("[:,0:3]"), "'0:3'");
}

TEST_CASE("int vectors and posteriors survive both encodings", "[io]") {
  const Scratch scratch;
  const std::string mode = GENERATE("ark,t:", "ark:");
  const Posterior posterior = {{{3, 0.5}, {7, 0.25}}, {}};
  TableWriter ints(mode + "ints");
  TableWriter posteriors(mode + "posteriors");
  ints.Write("none", std::vector<int>());
  ints.Write("some", std::vector{1, -2});
  posteriors.Write("p", posterior);
  ints.Close();
  posteriors.Close();
  TableLookup<std::vector<int>> lookup("ark:ints");
  CHECK(*lookup.Find("some") == std::vector{1, -2});
  CHECK(lookup.Find("none")->empty());
  CHECK(*TableLookup<Posterior>("ark:posteriors").Find("p") == posterior);
  if (mode == "ark,t:") CHECK(ReadFile("posteriors") == "p [ 3 0.5 7 0.25 ] [ ] \n");
}

TEST_CASE("keys are found in any order, and promises of order are checked", "[io]") {
  const WithPipes pipes;
  const Scratch scratch;
  WriteFile("t", "b 2\r\na 1\rc 3");
  TableLookup<int> lookup("ark:cat t |");
  CHECK(*lookup.Find("c") == 3);
  CHECK(lookup.Find("x") == nullptr);
  CHECK(*lookup.Find("b") == 2);
  CHECK_REFUSES(TableLookup<int>("ark,s:t").Find("c"), "'a'", "follows 'b'", "sorted");
  CHECK_REFUSES(TableLookup<int>("ark:echo a 1; echo a 2 |").Find("z"), "twice");
  TableLookup<int> in_order("ark,s,cs:echo a 1; echo b 2; echo c 3 |");
  CHECK(in_order.Find("aa") == nullptr);
  CHECK(*in_order.Find("b") == 2);
  CHECK_REFUSES(in_order.Find("a"), "'cs'");
}

TEST_CASE("damage is an error that names file and key, unless the table is permissive", "[io]") {
  const WithPipes pipes;
  const Scratch scratch;
  WriteFile("t.ark", "a [ 1 ]\nb [ 1 2\n3 ]\n");
  CHECK_REFUSES(ReadTable("ark:t.ark"), "t.ark:3: utterance 'b': found 1 values");
  CHECK(ReadTable("ark,p:t.ark").size() == 1);
  WriteFile("list", "a t.ark:2\nb gone.ark:2\nc t.ark:2\n");
  CHECK_REFUSES(ReadTable("scp:list"), "list:2", "'b'", "gone.ark", "No such file");
  CHECK(ReadTable("scp,p:list").size() == 2);
  CHECK_REFUSES(ReadTable("ark:head -n 1 t.ark; exit 42 |"), "exit status 42");
  CHECK_REFUSES(WriteSample("ark:| cat >/dev/null; exit 3"), "exit status 3");
  CHECK_REFUSES(WriteSample("ark:/dev/full"), "No space");
  CHECK_REFUSES(ReadKeyedLines("cat list list |"), "'a' was already used");
}

TEMPLATE_TEST_CASE("a binary archive that is cut inside an entry is refused", "[io]",
                   CuMatrix<float>, std::vector<float>, std::vector<int>, Posterior, float) {
  const Scratch scratch;
  const std::map<std::type_index, std::string> texts = {{typeid(std::vector<int>), "1 2"},
                                                        {typeid(Posterior), "[ 1 0.5 ] [ 2 1 ]"},
                                                        {typeid(float), "1"}};
  WriteFile("text",
            fmt::format("key {}\n",
                        texts.contains(typeid(TestType)) ? texts.at(typeid(TestType)) : "[ 1 2 ]"));
  TableReader<TestType> source("ark:text");
  REQUIRE(source.Next());
  TableWriter writer("ark:whole");
  writer.Write("key", source.Value());
  writer.Close();
  const std::string entry = ReadFile("whole");
  for (size_t size = 1; size < entry.size(); ++size) {
    CAPTURE(size);
    WriteFile("cut", entry + entry.substr(0, size));
    TableReader<TestType> table("ark:cut");
    REQUIRE(table.Next());
    CHECK_REFUSES(table.Next(), "cut");
  }
}

TEST_CASE("an archive is not replaced if its script cannot be written", "[io]") {
  const Scratch scratch;
  const WithPipes pipes;
  WriteFile("ark", "old");
  TableWriter writer("ark,scp:ark,| cat >/dev/null; exit 1");
  writer.Write("key", 1.0F);
  CHECK_REFUSES(writer.Close(), "exit status 1");
  CHECK(ReadFile("ark") == "old");
}

TEST_CASE("names that cannot be meant are refused", "[io]") {
  CHECK_REFUSES(ReadTable("feats.ark"), "'ark:feats.ark'");
  CHECK_REFUSES(ReadTable("ark,x:f"), "'x'");
  CHECK_REFUSES(ReadTable("ark,scp:a,b"), "one of ark and scp");
  CHECK_REFUSES(TableWriter("scp,ark:a,b"), "in that order");
  CHECK_REFUSES(Input("ark:f"), "expected a file name");
  CHECK_REFUSES(Input("a | b"), "'command |'");
  CHECK_REFUSES(Output("f:12"), "offset");
}

TEST_CASE("a file is replaced whole or not at all", "[io]") {
  const Scratch scratch;
  WriteFile("real/model", "old");
  fs::permissions("real/model", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real/model", "link");
  WriteText("link", std::string(200'000, 'x'), /*close=*/false);
  CHECK(ReadFile("link") == "old");
  CHECK(std::distance(fs::directory_iterator("real"), {}) == 1);
  WriteText("link", "new");
  CHECK(fs::is_symlink("link"));
  CHECK(ReadFile("real/model") == "new");
  CHECK(fs::status("real/model").permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK_REFUSES(WriteText("absent/model", ""), "absent/model", "No such file");
}

}  // namespace
}  // namespace linnet::test
