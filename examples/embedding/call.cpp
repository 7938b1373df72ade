// call MODEL OUTPUT INPUT.npy: compiles a model of one input, and calls it.

#include "spool/Compiler/Compiler.h"
#include "spool/Compiler/Npy.h"

static llvm::Error run(const char *path, const char *fetch, const char *npy) {
  spool::CompileOptions options;
  options.entry.feedDeclaredInputs = true;
  options.entry.fetches = {fetch};
  auto model = spool::CompiledModel::compile(path, options);
  if (!model)
    return model.takeError();
  auto input = spool::readNpy(npy);
  if (!input)
    return input.takeError();
  auto outputs = (*model)->call({*input});
  if (!outputs)
    return outputs.takeError();
  outputs->front().print(llvm::outs());
  llvm::outs() << '\n';
  return llvm::Error::success();
}

int main(int argc, char **argv) {
  if (argc != 4) {
    llvm::errs() << "usage: call MODEL OUTPUT INPUT.npy\n";
    return 1;
  }
  if (llvm::Error error = run(argv[1], argv[2], argv[3])) {
    llvm::errs() << "error: " << llvm::toString(std::move(error)) << '\n';
    return 1;
  }
  return 0;
}
