#include "outcomes.hpp"
#include "stint/expr/evaluate.hpp"

using namespace stint;
using namespace stint::testing;
using expr::Value;

namespace {

/// The numbers that the cells of column `x` act as, or the error.
std::string numbers(const std::string& bytes, const std::string& options = "{}") {
  try {
    const Value column = expr::field_of(read({"s.csv", bytes, "", options}), "x", {});
    expr::List amounts;
    for (const Value& cell : column.as_list()) amounts.push_back(expr::as_quantity(cell).value_or(Value()));
    return data::to_json(Value::list(amounts));
  } catch (const Error& error) {
    return error.render();
  }
}

}  // namespace

TEST_CASE("an untidy sheet gives the clean sheet's result") {
  const std::string clean = R"([{"id":"007","size":1234.5,"note":"a, b"},{"id":"1e5","size":-2,"note":"é"}])";
  const std::string rows = "007,1234.5,\"a, b\"\n1e5,-2,é\n";
  const std::string sheet = "id,size,note\n" + rows;
  for (const std::string& bytes : std::vector<std::string>{
           sheet, "\xEF\xBB\xBF" + sheet, "sep=,\n" + sheet, "```csv\n" + sheet + "```\n",
           "My samples\n" + sheet, "My samples\nSecond batch\n\n" + sheet, "Samples, May\n\n" + sheet,
           "My samples,,\n,,\n" + sheet, "My samples,,\nSecond batch,,\n,,\n" + sheet,
           "Exported:,2024-05-01\n" + sheet, "Sample,Details,\n" + sheet,
           "# it's \"new\n# a, b, c\n" + sheet + "#x,1,gone\n", "#" + sheet,
           "[Header]\nDate,today\n[Data],,\n" + sheet + "[More],,\na,b,c\n", sheet + ",,\n  \n",
           "id , size,note,\n\n 007, 1234.5 , \"a, b\" ,\n\"1e5\",-2,é\u00a0,",
           "id\tsize\tnote\r007\t1234.5\ta, b\r\n1e5\t-2\té\n",
           "id;size;note\n007;1234.5;a, b\n1e5;-2;é\n"}) {
    check_all({{"s.CSV", bytes, clean}});
  }
}

TEST_CASE("sheets of every shape") {
  check_all({
      {"s.csv", "id\n298098\n007\n7\n", R"([{"id":298098},{"id":"007"},{"id":7}])"},
      {"s.csv", "My samples\n\nid\na;b\nc\n", R"([{"id":"a;b"},{"id":"c"}])"},
      {"s.tsv", "protein\nsp|A|X\nsp|B|Y\n", R"([{"protein":"sp|A|X"},{"protein":"sp|B|Y"}])"},
      {"s.tsv", "genes\nAB,CD\nEF,GH\n", R"([{"genes":"AB,CD"},{"genes":"EF,GH"}])"},
      {"s.csv", "Samples, batch 3\n\nid,file\na,x\n", R"([{"id":"a","file":"x"}])"},
      {"s.csv", "Samples, batch 3\nid,n\na,1\n", R"([{"id":"a","n":1}])"},
      {"s.csv", "gene,tags\nA,x;y\nB,z;w\n", R"([{"gene":"A","tags":"x;y"},{"gene":"B","tags":"z;w"}])"},
      {"s.csv", "taxon\nFungi;a\nFungi;b\n", R"([{"taxon":"Fungi;a"},{"taxon":"Fungi;b"}])"},
      {"s.csv", "Plate one\nwell;drug\nA;x\n", R"([{"well":"A","drug":"x"}])"},
      {"s.csv", "Project,Liver\n,\nid,n\na,1\nb,2\n", R"([{"id":"a","n":1},{"id":"b","n":2}])"},
      {"s.csv", "id,n\n\na,NA\nb,2\n", R"([{"id":"a","n":"NA"},{"id":"b","n":2}])"},
      {"s.csv", "arm, dose\nctrl,vehicle\nB,10\n",
       R"([{"arm":"ctrl","dose":"vehicle"},{"arm":"B","dose":10}])"},
      {"s.csv", "strain,\nA,\nB,redo\n",
       R"([{"strain":"A","column2":null},{"strain":"B","column2":"redo"}])"},
      {"s.csv", "strand,score\n-,\n+,10\n", R"([{"strand":"-","score":null},{"strand":"+","score":10}])"},
      {"s.csv", "drug,dose\n(none),-\nx,10\n", R"j([{"drug":"(none)","dose":"-"},{"drug":"x","dose":10}])j"},
      {"s.csv", "a,m,n\nx,1,5\ny,2,5\ntotal,3,9\n",
       R"([{"a":"x","m":1,"n":5},{"a":"y","m":2,"n":5},{"a":"total","m":3,"n":9}])"},
      {"s.csv", "a,b\n", "[]"},
      {"s.csv", "a,b,c\n1,,3\n4\n", R"([{"a":1,"b":null,"c":3},{"a":4,"b":null,"c":null}])"},
      {"s.csv", "a,b\n\"x\n\"\"y\"\"\",\"Big\" 5\"\n", R"([{"a":"x\n\"y\"","b":"\"Big\" 5\""}])"},
      {"s.csv", "a,b\nx,\",\"\n", R"([{"a":"x","b":","}])"},
      {"s.csv", ",a\n0,x\n", R"([{"column1":0,"a":"x"}])"},
      {"s.csv", "a,b,a\nx,1,x\n", R"([{"a":"x","b":1}])"},
      {"s.csv", "a;b\n1,2;1.10\n75,150;1.0\n", R"([{"a":"1,2","b":"1.10"},{"a":"75,150","b":1.0}])"},
      {"r.bed", "track name=x\nc1\t1\t2\tp\n", R"([{"chrom":"c1","start":1,"end":2,"column4":"p"}])"},
      {"r.bed", "# my regions\nc1  1 2\n", R"([{"chrom":"c1","start":1,"end":2}])"},
      {"r.bed", "#chr\tfrom\tto\nc1\t1\t2\n", R"([{"chr":"c1","from":1,"to":2}])"},
      {"r.bed", "chr\tfrom\tto\nc1\t1\t2\n", R"([{"chr":"c1","from":1,"to":2}])"},
      {"r.bed", "", "[]"},
      {"g.fa.fai", "1\t9\t3\t60\t61\n",
       R"([{"name":1,"length":9,"offset":3,"linebases":60,"linewidth":61}])"},
  });
  const Value sheet = read({"s.csv", "a,b\n\n\"x\ny\",1\nz,\nw\n"});
  CHECK(expr::field_of(sheet.as_list()[1], "b", {}).why_missing() ==
        "column `b` is empty on line 5 of `s.csv`");
  CHECK(expr::field_of(sheet.as_list()[2], "b", {}).why_missing() ==
        "column `b` is empty on line 6 of `s.csv`");
}

TEST_CASE("a line that starts with # is a comment, unless it is the header or starts with a value") {
  check_all({
      {"s.csv", "id,n\nS1,1\n#S2,2\n", R"([{"id":"S1","n":1}])"},
      {"s.csv", "id,n\n#S1,1\n#S2,2\n", "[]"},
      {"s.csv", "#id\nS1\nS2\n", R"([{"id":"S1"},{"id":"S2"}])"},
      {"s.csv", "#id,file\n#S1,a\nS2,b\n", R"([{"id":"S2","file":"b"}])"},
      {"s.csv", "#controls\nlabel\nA\n", R"([{"label":"A"}])"},
      {"s.csv", "#Made by me,in March\nx,y\nA,b\n", R"([{"x":"A","y":"b"}])"},
      {"s.tsv", "#genome\thg38\n#sample\treads\nA\t10\n", R"([{"sample":"A","reads":10}])"},
      {"s.csv", "colour,n\n#ff0000,1\n#00ff00,2\n",
       R"([{"colour":"#ff0000","n":1},{"colour":"#00ff00","n":2}])"},
      {"s.csv", "id,n\nS1,1\n\"#2\",2\n", R"([{"id":"S1","n":1},{"id":"#2","n":2}])"},
  });
}

TEST_CASE("what has two readings is an error, and the option that it names gives each of them") {
  struct Doubt {
    std::string bytes;
    std::string place;
    std::string named;
    std::vector<std::pair<std::string, std::string>> readings;
  };
  const std::vector<Doubt> doubts{
      {"A,1\nB,2\n",
       "1:1",
       "header: false",
       {{R"({"header": false})", R"([{"column1":"A","column2":1},{"column1":"B","column2":2}])"},
        {R"({"header": ["a", "n"]})", R"([{"a":"A","n":1},{"a":"B","n":2}])"},
        {R"({"header": true})", R"([{"A":"B","1":2}])"}}},
      {"id,size\n,-\na,1\n", "2:1", "units: true", {}},
      {"S1,wild\nS2,mutant\n", "1:1", "header: false", {}},
      {"x,a_R1.fq\ny,b_R1.fq\n", "1:1", "header: false", {}},
      {"mouse,mouse.fa\n", "1:1", "header: false", {}},
      {"mouse,/data/mouse.fa\n", "1:1", "header: false", {}},
      {"id,size\n,(mm)\na,1\n",
       "2:1",
       "units: true",
       {{R"({"units": true})", R"([{"id":"a","size":1}])"},
        {R"({"units": false})", R"j([{"id":null,"size":"(mm)"},{"id":"a","size":1}])j"}}},
      {"id;n\na;1,5\nb;2\nTotal;3,5\n",
       "4:1",
       "totals: true",
       {{R"({"totals": true})", R"([{"id":"a","n":"1,5"},{"id":"b","n":2}])"},
        {R"({"totals": false})", R"([{"id":"a","n":"1,5"},{"id":"b","n":2},{"id":"Total","n":"3,5"}])"}}},
      {"strain,\nwild,kept\nodd,lost\n",
       "1:1",
       "skip: 0",
       {{R"({"skip": 1})", R"([{"wild":"odd","kept":"lost"}])"},
        {R"({"skip": 0})", R"([{"strain":"wild","column2":"kept"},{"strain":"odd","column2":"lost"}])"}}},
      {"id,n\nS1,1\n#2,2\n",
       "3:1",
       "comments: false",
       {{R"({"comments": true})", R"([{"id":"S1","n":1}])"},
        {R"({"comments": false})", R"([{"id":"S1","n":1},{"id":"#2","n":2}])"}}},
      {"id\tnote\na\t\"\nb\t\"\n",
       "2:3",
       "quotes: false",
       {{R"({"quotes": false})", R"([{"id":"a","note":"\""},{"id":"b","note":"\""}])"},
        {R"({"quotes": true})", R"([{"id":"a","note":"b"}])"}}},
      {"a;b,c\nx;y,z\n",
       "1:1",
       "separator: ';'",
       {{R"({"separator": ";"})", R"([{"a":"x","b,c":"y,z"}])"},
        {R"({"separator": ","})", R"([{"a;b":"x;y","c":"z"}])"}}},
      {"Strains\nstrain;site\nK;gut\n",
       "1:1",
       "skip: 1",
       {{R"({"skip": 1})", R"([{"strain":"K","site":"gut"}])"},
        {R"({"separator": ""})", R"([{"Strains":"strain;site"},{"Strains":"K;gut"}])"}}},
      {"a|b\nx|y\n",
       "1:1",
       "separator: '|'",
       {{R"({"separator": "|"})", R"([{"a":"x","b":"y"}])"}, {R"({"separator": ""})", R"([{"a|b":"x|y"}])"}}},
  };
  for (const Doubt& doubt : doubts) {
    check_errors(
        {{"s.csv", doubt.bytes, "s.csv:" + doubt.place + ": error"}, {"s.csv", doubt.bytes, doubt.named}});
    for (const auto& [options, expected] : doubt.readings)
      check_all({{"s.csv", doubt.bytes, expected, options}});
  }
}

TEST_CASE("a cell acts as the number that its sheet means") {
  CHECK(numbers("x\n1,5\n2,5\n") == "[1.5,2.5]");
  CHECK(numbers("a\tx\np\t1,5\n") == "[1.5]");
  CHECK(numbers("a;x\np;1.234,5\nq;1\u00a0234,5\nr;\u22122\ns;1,2,3\nt;1,125\n") ==
        "[1234.5,1234.5,-2,null,1.125]");
  CHECK(numbers("a,x\np,\"1,234.5\"\nq,1.125\n") == "[1234.5,1.125]");
  CHECK(numbers("a;x\np;1.125\n") == "[1.125]");
  CHECK(numbers("a\tx\n1,2\t0.5\n3,4\t1.125\n") == "[0.5,1.125]");

  CHECK(contains(numbers("a;x\n1,5;3.400\n"), "`3.400` on line 2"));
  CHECK(contains(numbers("a;x\n1,5;3.400\n"), "decimal: ','"));
  CHECK(numbers("a;x\n1,5;3.400\n", R"({"decimal": ","})") == "[3400]");
  CHECK(numbers("a;x\n1,5;3.400\n", R"({"decimal": "."})") == "[3.4]");
  CHECK(contains(numbers("a,x\n1.5,\"75,150\"\n"), "`75,150` on line 2"));
  CHECK(numbers("a,x\n1.5,\"75,150\"\n", R"({"decimal": "."})") == "[75150]");
}

TEST_CASE("a row is the same row with either decimal mark") {
  CHECK(digest_by_amount(read({"s.csv", "a;b\nx;1,50\n"})) ==
        digest_by_amount(read({"s.csv", "a,b\nx,1.50\n"})));
  CHECK(digest_of(read({"s.csv", "a;b\nx;1,50\n"})) != digest_of(read({"s.csv", "a,b\nx,1.50\n"})));
}

TEST_CASE("a cell with two readings spoils no other") {
  const Value row = read({"s.csv",
                          "id,m,m,note,Gr\xF6\xDF"
                          "e\nA,x,y,5 \xB5l,1\n"})
                        .as_list()[0];
  CHECK(expr::field_of(row, "id", {}).as_text() == "A");
  for (const char* name : {"m", "note", "Größe"}) CHECK(expr::field_of(row, name, {}).is_unreadable());
  check_errors({{"s.csv", "id,m,m\nA,x,y\n", "several columns called `m`"},
                {"s.csv",
                 "id\nA\n\xA3\xF3"
                 "d\x9F\n",
                 "on line 3"},
                {"s.csv", "id\nZo\xEB\n", "CSV UTF-8"}});
}

TEST_CASE("a broken sheet, or a wrong option, is an error") {
  check_errors({
      {"s.csv", "a,b\n1,2\n3,4,5\n", "s.csv:3:1: error: this row has 3 cells, but the header has 2"},
      {"s.csv", "a,b\nx,y,z\nu,v,w\n", "s.csv:2:1: error: this row has 3 cells"},
      {"s.csv", "a,b\n1,\"x\n2,y\n", "s.csv:2:3: error: this quote is not closed"},
      {"s.csv", "x\na,b\n1,2,3\n", "s.csv:3:1", R"({"skip": 1})"},
      {"s.csv", "PK\x03\x04", "save the sheet as CSV"},
      {"s.csv", "a\n", "did you mean `header`", R"({"headr": true})"},
      {"s.csv", "a\n", "`skip` of `read` must be a number of lines", R"({"skip": -1})"},
      {"s.csv", "a\n", "`format` of `read` must be", R"({"format": "xls"})"},
      {"s.json", "1", "is an option for sheets", R"({"header": true})"},
  });
}
