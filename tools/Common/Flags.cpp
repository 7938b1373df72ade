//===- Flags.cpp - A command's flags, as one table ------------------------===//

#include "Flags.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"

#include <getopt.h>

using namespace mlir;
using namespace spool;

llvm::Error spool::checkValue(bool isValid, const Twine &takes) {
  return isValid ? llvm::Error::success() : llvm::createStringError(takes);
}

llvm::Error Command::refuse(const Twine &message) const {
  return makeError(ErrorCode::InvalidArgument,
                   message + "; see " + name + " --help");
}

static bool isLetter(const Flag &flag) { return flag.name[1] == '\0'; }

static std::string spell(const Flag &flag) {
  return std::string(isLetter(flag) ? "-" : "--") + flag.name;
}

static void printHelp(const Flag &flag) {
  constexpr size_t kIndent = 27, kWidth = 80;
  StringRef joiner = isLetter(flag) || flag.value.empty() ? "" : "=";
  std::string line = ("  " + spell(flag) + joiner + flag.value).str();
  line.resize(std::max(line.size(), kIndent), ' ');
  for (StringRef word : llvm::split(flag.help, ' ')) {
    if (line.size() + word.size() >= kWidth)
      llvm::outs() << std::exchange(line, std::string(kIndent, ' ')) << '\n';
    line += ' ' + word.str();
  }
  llvm::outs() << line << '\n';
}

static llvm::Error apply(const Command &command, const Flag &flag,
                         StringRef value) {
  if (auto *action = std::get_if<Flag::Action>(&flag.effect))
    return llvm::handleErrors((*action)(value), [&](llvm::StringError &takes) {
      return command.refuse(spell(flag) + " takes " + takes.getMessage() +
                            ", but got '" + value + "'");
    });
  if (auto *text = std::get_if<std::string *>(&flag.effect))
    **text = value;
  else
    *std::get<bool *>(flag.effect) = true;
  return llvm::Error::success();
}

static llvm::Error parse(const Command &command, ArrayRef<Flag> flags, int argc,
                         char **argv, std::string &model) {
  // getopt then gives 1 for what is no flag, and ':' for a missing value.
  std::string letters = "-:";
  SmallVector<option> names;
  DenseMap<int, const Flag *> byCode;
  for (const Flag &flag : flags) {
    int code = isLetter(flag) ? flag.name[0] : 256 + names.size();
    byCode[code] = &flag;
    if (isLetter(flag))
      letters += flag.name + std::string(flag.value.empty() ? "" : ":");
    else
      names.push_back({flag.name, !flag.value.empty(), nullptr, code});
  }
  names.push_back({});

  auto setModel = [&](StringRef path) -> llvm::Error {
    if (!model.empty())
      return command.refuse("expected one model, but got '" + model +
                            "' and '" + path + "'");
    model = path;
    return llvm::Error::success();
  };
  while (optind < argc) {
    StringRef word = argv[optind];
    int code = getopt_long(argc, argv, letters.c_str(), names.data(), nullptr);
    if (code == -1)
      break;
    if (code == ':')
      return command.refuse(word + " needs a value");
    if (code == '?')
      return command.refuse("unknown option '" + word + "'");
    if (llvm::Error error =
            code == 1 ? setModel(word) : apply(command, *byCode[code], optarg))
      return error;
  }
  // These follow a `--`.
  for (StringRef word : ArrayRef(argv + optind, argv + argc))
    if (llvm::Error error = setModel(word))
      return error;
  return llvm::Error::success();
}

llvm::Error Command::run(int argc, char **argv, CommonFlags &common,
                         function_ref<llvm::Error()> body) const {
  CompileOptions &options = common.options;
  bool remarks = false, help = false, version = false;
  auto setLevel = [&](StringRef level) {
    options.cpu.optimize = level != "0";
    return checkValue(llvm::is_contained({"0", "1", "2", "3"}, level),
                      "a level from 0 to 3");
  };
  const Flag commonFlags[] = {
      {"target", "TARGET", "where to run: cpu (the default), cuda or opencl",
       &options.target.name},
      {"gpu-arch", "ARCH",
       "compile for sm_75 to sm_100, or for OpenCL's generic, instead of for "
       "this machine's device",
       &options.target.gpuArch},
      {"tf32", "", "let large float32 products use TensorFloat-32 on a GPU",
       &options.target.allowsTF32},
      {"O", "0", "compile plain reference code", setLevel},
      {"gradient-budget", "SIZE",
       "keep checkpoints in a loop whose gradient would record more, such as "
       "64M",
       [&bytes = options.entry.gradientBudget](StringRef value) {
         bytes = parseSize(value).value_or(0);
         return checkValue(
             bytes > 0,
             "a positive number of bytes, or a size such as 512M or 2G");
       }},
      {"remarks", "", "say how each array is stored, and what is optimised",
       &remarks},
      {"print-ir-after", "STAGE",
       "print the program to standard error after one of: " +
           llvm::join(getPrintableStages(), ", "),
       [&](StringRef stage) {
         return requestPrinting(options.cpu, stage, llvm::errs());
       }},
      {"help", "", "print this text", &help},
      {"h", "", "", &help},
      {"version", "", "print the versions of Spool and LLVM", &version}};
  std::vector<Flag> flags = ownFlags;
  llvm::append_range(flags, commonFlags);
  if (llvm::Error error = parse(*this, flags, argc, argv, common.model))
    return error;
  if (remarks)
    options.cpu.remarkStream = &llvm::errs();

  if (help) {
    llvm::outs() << usage << '\n';
    for (const Flag &flag : flags)
      if (!flag.help.empty())
        printHelp(flag);
    llvm::outs() << "\nexample:\n  " << name << ' ' << example << '\n';
  } else if (version) {
    llvm::outs() << "Spool " SPOOL_VERSION ", on LLVM " LLVM_VERSION_STRING
                    "\n";
  } else {
    return common.model.empty() ? refuse("no model was given") : body();
  }
  return llvm::Error::success();
}

std::optional<int64_t> spool::parseSize(StringRef text) {
  StringRef number = text.take_until(llvm::isAlpha);
  // An exponent's letter is no unit.
  if (text.drop_front(number.size()).starts_with_insensitive("e"))
    number = text;
  std::string unit = text.drop_front(number.size()).lower();
  double bytes = 0;
  if (!llvm::to_float(number.rtrim(), bytes))
    return std::nullopt;
  if (!unit.empty() && unit != "b") {
    size_t power = StringRef("kmgt").find(unit.front());
    StringRef rest = StringRef(unit).drop_front();
    if (power == StringRef::npos ||
        !llvm::is_contained({"", "i", "ib", "b"}, rest))
      return std::nullopt;
    bytes *= std::pow(rest == "b" ? 1000 : 1024, power + 1);
  }
  if (!(bytes >= 1))
    return std::nullopt;
  return bytes < 0x1p63 ? static_cast<int64_t>(bytes) : INT64_MAX;
}
