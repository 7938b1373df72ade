//===- Header.cpp - The C header of a precompiled model -------------------===//
//
// The header's functions are thin and in line: they give names and types to
// what the library's SpoolLibrary offers by position.
//
//===----------------------------------------------------------------------===//

#include "Header.h"

#include "Embedded.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace spool;
using llvm::formatv;

std::string spool::joinWords(StringRef text) {
  SmallVector<StringRef> words;
  while (!(text = text.drop_until(llvm::isAlnum)).empty()) {
    words.push_back(text.take_while(llvm::isAlnum));
    text = text.drop_front(words.back().size());
  }
  return llvm::join(words, "_");
}

/// Text that cannot end a comment or a line, or form a trigraph.
static std::string escapeForComment(StringRef text) {
  std::string escaped;
  for (char letter : text)
    if (llvm::isPrint(letter) && !StringRef("*?\\\"").contains(letter))
      escaped += letter;
    else
      escaped += "\\x" + llvm::toHex(StringRef(&letter, 1));
  return escaped;
}

/// The prefix keeps every name clear of keywords and macros.
static std::vector<std::string> nameFields(StringRef prefix,
                                           ArrayRef<TensorSpec> specs) {
  std::vector<std::string> fields(specs.size());
  llvm::StringSet<> taken;
  // A name that needs no change has the first claim on its field.
  for (bool wantsUnchanged : {true, false}) {
    for (auto [spec, field] : llvm::zip_equal(specs, fields)) {
      StringRef name = spec.name;
      name.consume_back(":0");
      if ((joinWords(name) == name) != wantsUnchanged)
        continue;
      std::string base = joinWords((prefix + "_" + name).str());
      field = base;
      for (unsigned copy = 2; !taken.insert(field).second; ++copy)
        field = base + "_" + std::to_string(copy);
    }
  }
  return fields;
}

static void printStruct(raw_ostream &os, const Twine &name,
                        ArrayRef<TensorSpec> specs,
                        ArrayRef<std::string> fields) {
  if (specs.empty())
    return;
  os << "typedef struct " << name << " {\n";
  for (auto [spec, field] : llvm::zip_equal(specs, fields))
    os << formatv("  SpoolTensor {0}; /* \"{1}\": {2} */\n", field,
                  escapeForComment(spec.name), spec.describeType());
  os << "} " << name << ";\n\n";
}

static void printCall(raw_ostream &os, StringRef name,
                      ArrayRef<std::string> inputs,
                      ArrayRef<std::string> outputs) {
  os << formatv("/* Threads may call one model at once. Release the outputs "
                "after use. */\n"
                "static inline int32_t {0}_call(\n    {0}_model *model, ",
                name);
  if (!inputs.empty())
    os << "const " << name << "_inputs *inputs, ";
  if (!outputs.empty())
    os << name << "_outputs *outputs, ";
  os << "SpoolError *error) {\n";
  if (!inputs.empty())
    os << formatv("  SpoolTensor in[{0}];\n", inputs.size());
  if (!outputs.empty())
    os << formatv("  SpoolTensor out[{0}];\n", outputs.size());
  os << "  int32_t code;\n";
  for (auto [index, field] : llvm::enumerate(inputs))
    os << formatv("  in[{0}] = inputs->{1};\n", index, field);
  os << formatv("  code = {0}_library()->call((SpoolModel *)model, {1}, {2}, "
                "{3}, {4}, error);\n",
                name, inputs.empty() ? "NULL" : "in", inputs.size(),
                outputs.empty() ? "NULL" : "out", outputs.size());
  for (auto [index, field] : llvm::enumerate(outputs))
    os << formatv("  outputs->{0} = out[{1}];\n", field, index);
  os << "  return code;\n}\n\n";

  if (outputs.empty())
    return;
  os << formatv("/* Frees the outputs of a call, even of one that failed. */\n"
                "static inline void {0}_release({0}_outputs *outputs) {{\n",
                name);
  for (StringRef field : outputs)
    os << formatv("  {0}_library()->release(&outputs->{1});\n", name, field);
  os << "}\n\n";
}

static constexpr const char *kOpening = R"(
#ifdef __cplusplus
extern "C" {{
#endif

/* One instance, with its own variables, threads and memory. */
typedef struct {0}_model {0}_model;

)";

static constexpr const char *kLifetime =
    R"(/* Describes the model, and holds the functions that those below call. */
const SpoolLibrary *{0}_library(void);

/* `options` and `error` may be null. Fails if this CPU cannot run the code. */
static inline int32_t {0}_create(
    const SpoolOptions *options, {0}_model **model, SpoolError *error) {{
  const SpoolLibrary *library = {0}_library();
  SpoolModel *made;
  int32_t code = library->create(library, options, &made, error);
  *model = ({0}_model *)made;
  return code;
}

static inline void {0}_destroy({0}_model *model) {{
  {0}_library()->destroy((SpoolModel *)model);
}

)";

static constexpr const char *kClosing =
    R"(/* Gives the variables the values that they were saved with. */
static inline void {0}_reset({0}_model *model) {{
  {0}_library()->reset((SpoolModel *)model);
}

/* Asks the calls in progress to fail with SPOOL_CANCELLED. */
static inline void {0}_cancel({0}_model *model) {{
  {0}_library()->cancel((SpoolModel *)model);
}

/* If an older model's header came first, its version of the format holds. */
#if SPOOL_FORMAT_VERSION >= 2
/* Limits the memory and the time of each call that starts later. */
static inline int32_t {0}_set_limits(
    {0}_model *model, const SpoolLimits *limits, SpoolError *error) {{
  return {0}_library()->setLimits((SpoolModel *)model, limits, error);
}
#endif

#ifdef __cplusplus
}
#endif

#endif
)";

std::string spool::buildHeader(const LibraryContents &contents) {
  StringRef name = contents.name;
  std::vector<std::string> inputs = nameFields("in", contents.inputs);
  std::vector<std::string> outputs = nameFields("out", contents.outputs);
  const auto *format =
      llvm::find_if(getRuntimeSources(), [](const EmbeddedFile &file) {
        return file.path == "include/spool-c/Library.h";
      });

  std::string text;
  llvm::raw_string_ostream os(text);
  os << kHeaderMark << " Do not edit.\n"
     << formatv(" * The model {0}, for {1} on {2}. Its own names are at the "
                "end. */\n\n",
                name, escapeForComment(contents.cpu),
                escapeForComment(contents.triple))
     << formatv("#ifndef SPOOL_MODEL_{0}_H\n#define SPOOL_MODEL_{0}_H\n\n",
                name)
     << format->contents << formatv(kOpening, name);
  printStruct(os, name + "_inputs", contents.inputs, inputs);
  printStruct(os, name + "_outputs", contents.outputs, outputs);
  os << formatv(kLifetime, name);
  printCall(os, name, inputs, outputs);
  os << formatv(kClosing, name);
  return text;
}
