//===- IR.cpp - Mutate the text of Spool's ops, types and attributes ------===//

#include "Mutators/Mutators.h"

#include "llvm/Support/Regex.h"

using namespace spool;
using namespace spool::fuzz;
using llvm::StringRef;

static std::string makeTensorType(Random &random) {
  std::string type = random.oneIn(12) ? "memref<" : "tensor<";
  if (random.oneIn(6))
    type += "*x";
  else
    for (int rank = random.below(4); rank > 0; --rank) {
      int64_t size = random.getInteger();
      type += (size < 0 ? "?" : std::to_string(size)) + "x";
    }
  type += random.pick({"f32", "f32", "f32", "i32", "i64", "i1", "f16", "ui8",
                       "i7", "index", "complex<f32>", "complex<i8>", "f8E5M2",
                       "vector<2xf32>", "!spool.list<tensor<f32>>"});
  return type + (random.oneIn(24) ? ", 1>" : ">");
}

static std::string makeType(Random &random) {
  if (random.oneIn(8))
    return random.pick({"index", "i1", "i32", "f32", "none", "tuple<>"});
  if (!random.oneIn(4))
    return makeTensorType(random);
  return random.pick({"!spool.array<", "!spool.list<", "!spool.stack<"}) +
         makeType(random) + ">";
}

static std::string makeAttribute(Random &random) {
  std::string number = std::to_string(random.getInteger());
  switch (random.below(6)) {
  case 0:
    return number + random.pick({"", " : i32", " : i128", " : index"});
  case 1:
    return "array<i64: " + number + random.pick({">", ", -1>", ", 4, 4>"});
  case 2:
    return random.pick({"dense<0> : tensor<i32>", "dense<> : tensor<0xf32>",
                        "dense<true> : tensor<3xi1>",
                        "dense<\"text\"> : tensor<2x!spool.list<tensor<f32>>>",
                        "dense<1.0> : vector<2xf32>",
                        "dense<1.0> : memref<2xf32>",
                        "dense<(1.0, 2.0)> : tensor<2xcomplex<f32>>",
                        "sparse<[[0]], [1.0]> : tensor<2xf32>"});
  case 3:
    return "dense<1.0> : tensor<" + std::to_string(random.below(5)) + "xf32>";
  case 4:
    return makeType(random);
  default:
    return random.pick({"unit", "true", "\"\"", "\"{} {}\"", "@main", "[]",
                        "array<i64>", "array<i32: 1, 0>", "array<i32: 2, -1>",
                        "array<i32: 1, 1, 1, 1>"});
  }
}

/// Every match of `pattern`, as parts of `text`.
static std::vector<StringRef> findAll(const llvm::Regex &pattern,
                                      StringRef text) {
  std::vector<StringRef> found;
  for (llvm::SmallVector<StringRef, 4> match; pattern.match(text, &match);) {
    found.push_back(match[0]);
    text = text.drop_front(match[0].end() - text.begin());
  }
  return found;
}

static void replace(std::string &text, StringRef part, const std::string &by) {
  text.replace(part.data() - text.data(), part.size(), by);
}

/// An op is valid only if its operands' definitions have the same types.
static void replaceEverywhere(std::string &text, const std::string &part,
                              const std::string &by) {
  text = llvm::join(llvm::split(text, part), by);
}

void fuzz::mutateIR(std::string &text, llvm::ArrayRef<std::string> ops,
                    Random &random) {
  static const llvm::Regex type("(tensor|memref)<[^<>]*(<[^<>]*>)?>|"
                                "!spool\\.[a-z]+<tensor<[^<>]*>>|index"),
      value("%[a-z0-9_]+"), op("spool[a-z_]*\\.[a-z_]+"), number("-?[0-9]+"),
      attribute("= [^%{},]+(, [-0-9][^{},]*)*"), opening("\\{"),
      word("[a-zA-Z_.]+|[^ ]");
  std::vector<StringRef> lines;
  for (StringRef line : llvm::split(text, '\n'))
    if (line.contains("spool") || line.contains('!'))
      lines.push_back(line);
  if (lines.empty()) {
    text = "func.func private @f(" + makeType(random) + " {spool.unsigned})";
    return;
  }
  StringRef line = random.pick(lines);
  auto change = [&](const llvm::Regex &pattern, const std::string &by) {
    if (auto found = findAll(pattern, line); !found.empty())
      replace(text, random.pick(found), by);
  };
  auto borrow = [&](const llvm::Regex &pattern) {
    auto found = findAll(pattern, random.pick(lines));
    return found.empty() ? "" : random.pick(found).str();
  };

  switch (random.below(14)) {
  case 0:
  case 1:
  case 2:
    if (std::string old = borrow(type); !old.empty())
      replaceEverywhere(text, old, makeType(random));
    return;
  case 3:
  case 4:
    return change(type, random.oneIn(2) ? makeType(random) : borrow(type));
  case 5:
    return change(value, borrow(value));
  case 6:
    return change(op, random.pick(ops));
  case 7:
    return change(number, std::to_string(random.getInteger()));
  case 8:
    return change(attribute, "= " + makeAttribute(random));
  case 9: {
    std::string name =
        random.pick({"spool.name", "spool.unsigned", "spool.variable", "slab",
                     "has_shape", "element_shape", "dynamic_size", "grow",
                     "data_format", "operandSegmentSizes"});
    std::string entry = name + " = " + makeAttribute(random);
    if (random.oneIn(2))
      return change(opening, "{" + entry + ", ");
    if (size_t colon = line.rfind(" : "); colon != StringRef::npos)
      replace(text, line.substr(colon, 0), " {" + entry + "}");
    return;
  }
  case 10:
    return change(word, random.oneIn(2) ? "" : borrow(word));
  case 11:
    return replace(text, line, random.oneIn(2) ? "" : random.pick(lines).str());
  case 12:
    return replace(
        text, line.take_front(0),
        line.drop_front(line.starts_with("  %") ? line.find('=') + 1 : 0)
                .str() +
            "\n");
  default:
    std::string bytes = line.str();
    mutateBytes(bytes);
    return replace(text, line, bytes);
  }
}
