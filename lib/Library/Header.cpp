//===- Header.cpp - The C header of a precompiled model -------------------===//
//
// The header's functions are thin and in line: they give names and types to
// what the library's SpoolLibrary offers by position.
//
//===----------------------------------------------------------------------===//

#include "spool/Library/Header.h"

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
template <typename Range, typename GetName>
static std::vector<std::string> nameFields(StringRef prefix, const Range &items,
                                           GetName getName) {
  std::vector<std::string> fields(items.size());
  llvm::StringSet<> taken;
  // A name that needs no change has the first claim on its field.
  for (bool wantsUnchanged : {true, false}) {
    for (auto [item, field] : llvm::zip_equal(items, fields)) {
      StringRef name = getName(item);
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

/// The names start with `prefix`. Without a `position` it is the only
/// signature.
static void printSignature(raw_ostream &os, StringRef name, StringRef prefix,
                           const LibrarySignatureContents &signature,
                           std::optional<size_t> position, bool isCUDA) {
  auto getName = [](const TensorSpec &spec) { return StringRef(spec.name); };
  std::vector<std::string> inputs = nameFields("in", signature.inputs, getName);
  std::vector<std::string> outputs =
      nameFields("out", signature.outputs, getName);
  printStruct(os, prefix + "_inputs", signature.inputs, inputs);
  printStruct(os, prefix + "_outputs", signature.outputs, outputs);
  // `callee` has the arguments before the tensors, and `more` those after.
  auto printCall = [&](StringRef suffix, StringRef parameters,
                       const std::string &callee, StringRef more) {
    os << formatv("static inline int32_t {0}_{1}(\n    {2}_model *model, ",
                  prefix, suffix, name);
    if (!inputs.empty())
      os << "const " << prefix << "_inputs *inputs, ";
    if (!outputs.empty())
      os << prefix << "_outputs *outputs, ";
    os << parameters << "SpoolError *error) {\n";
    if (!inputs.empty())
      os << formatv("  SpoolTensor in[{0}];\n", inputs.size());
    if (!outputs.empty())
      os << formatv("  SpoolTensor out[{0}];\n", outputs.size());
    os << "  int32_t code;\n";
    for (auto [index, field] : llvm::enumerate(inputs))
      os << formatv("  in[{0}] = inputs->{1};\n", index, field);
    os << formatv(
        "  code = {0}_library()->{1}, {2}, {3}, {4}, {5}, {6}error);\n", name,
        callee, inputs.empty() ? "NULL" : "in", inputs.size(),
        outputs.empty() ? "NULL" : "out", outputs.size(), more);
    for (auto [index, field] : llvm::enumerate(outputs))
      os << formatv("  outputs->{0} = out[{1}];\n", field, index);
    os << "  return code;\n}\n";
  };
  os << "/* Threads may call one model at once. Release the outputs after use. "
        "*/\n";
  printCall(
      "call", "",
      position
          ? formatv("callSignature((SpoolModel *)model, {0}", *position).str()
          : "call((SpoolModel *)model",
      "");
  if (isCUDA) {
    os << "\n#if SPOOL_FORMAT_VERSION >= 4\n"
          "/* The same with data on the device. `placement` may be null. */\n";
    printCall(
        "call_on_device", "const SpoolPlacement *placement, ",
        formatv("callOnDevice((SpoolModel *)model, {0}", position.value_or(0)),
        "placement, ");
    os << "#endif\n";
  }
  os << '\n';

  if (outputs.empty())
    return;
  os << formatv("/* Frees the outputs of a call, even of one that failed. */\n"
                "static inline void {0}_release({0}_outputs *outputs) {{\n",
                prefix);
  for (StringRef field : outputs)
    os << formatv("  {0}_library()->release(&outputs->{1});\n", name, field);
  os << "}\n\n";
}

static constexpr const char *kOpening = R"(
#ifdef __cplusplus
extern "C" {{
#endif

/* One instance, with its own variables and memory. */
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

#if SPOOL_FORMAT_VERSION >= 3
/* Gives copies of variables. Free each with {0}_library()->release. */
static inline int32_t {0}_get_variables(
    {0}_model *model, const char *const *names, SpoolTensor *values,
    size_t count, SpoolError *error) {{
  return {0}_library()->getVariables(
      (SpoolModel *)model, names, values, count, error);
}

/* Copies all of the values, or else none. */
static inline int32_t {0}_set_variables(
    {0}_model *model, const char *const *names, const SpoolTensor *values,
    size_t count, SpoolError *error) {{
  return {0}_library()->setVariables(
      (SpoolModel *)model, names, values, count, error);
}
#endif

#ifdef __cplusplus
}
#endif

#endif
)";

std::string spool::buildHeader(const LibraryContents &contents) {
  StringRef name = contents.name;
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
                escapeForComment(contents.triple));
  for (StringRef notice : contents.notices)
    os << "/* " << escapeForComment(notice) << " */\n\n";
  os << formatv("#ifndef SPOOL_MODEL_{0}_H\n#define SPOOL_MODEL_{0}_H\n\n",
                name)
     << format->contents << formatv(kOpening, name);
  os << formatv(kLifetime, name);
  bool isCUDA = contents.target == "cuda";
  if (contents.signatures.size() == 1) {
    printSignature(os, name, name, contents.signatures.front(), std::nullopt,
                   isCUDA);
  } else {
    os << formatv(
        "#if SPOOL_FORMAT_VERSION < 3\n#error \"include the header of "
        "{0} before those of older models\"\n#endif\n\n",
        name);
    // The model's name is not joined as words, so a letter stands in for it.
    std::vector<std::string> keys =
        nameFields("k", contents.signatures,
                   [](const LibrarySignatureContents &signature) {
                     return StringRef(signature.order.key);
                   });
    for (auto [position, key, signature] :
         llvm::enumerate(keys, contents.signatures)) {
      os << "/* The signature \"" << escapeForComment(signature.order.key)
         << "\". */\n\n";
      printSignature(os, name, name.str() + key.substr(1), signature, position,
                     isCUDA);
    }
  }
  for (const TensorSpec &variable : contents.variables)
    os << formatv("/* The variable \"{0}\": {1} */\n",
                  escapeForComment(variable.name), variable.describeType());
  if (!contents.variables.empty())
    os << '\n';
  os << formatv(kClosing, name);
  return text;
}
