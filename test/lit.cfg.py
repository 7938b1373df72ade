"""How lit finds and runs the tests. The build's lit.site.cfg.py loads this."""

import os
import platform
import shutil
import subprocess

import lit.formats

config.name = "Spool"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".pbtxt", ".test"]
config.excludes = ["Inputs", "recorded"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.spool_binary_dir, "test")

config.environment["PATH"] = os.pathsep.join(
    [os.path.join(config.spool_binary_dir, "bin"), config.llvm_tools_dir, config.environment["PATH"]]
)
config.substitutions.append(("%check_cases", "%python %root/test/Cases/check_cases.py --spool-run spool-run"))
config.substitutions.append(("%emulated_cuda", "env LD_LIBRARY_PATH=%build/emulated-cuda"))
config.substitutions.append(("%check_upstream", "%python %root/test/Cases/check_upstream.py"))
config.substitutions.append(("%run_stock", "%python %root/test/Cases/stock_tools.py"))
config.substitutions.append(("%python", config.python_executable))
config.substitutions.append(("%root", config.spool_source_dir))
config.substitutions.append(("%build", config.spool_binary_dir))
# A program that links a library from the sanitized build must bring the sanitizer.
config.substitutions.append(("%cc", "clang -Wall -Wextra -Werror" + " -fsanitize=address" * config.sanitize))
config.substitutions.append(("%llvm_libs", config.llvm_library_dir))
config.substitutions.append(
    (
        "%run_installed",
        f"{config.python_executable} {config.test_source_root}/Docs/Inputs/run_installed.py {config.spool_binary_dir}",
    )
)

if platform.machine() == "x86_64":
    config.available_features.add("x86-64")
if config.sanitize:
    config.available_features.add("sanitizer")
# The sanitized build would only repeat this test.
elif shutil.which("qemu-aarch64") and os.path.isdir("/usr/aarch64-linux-gnu/include/c++"):
    config.available_features.add("aarch64-emulation")
if not config.sanitize and shutil.which("qemu-x86_64") and platform.machine() == "x86_64":
    config.available_features.add("x86-emulation")

for variable in "CUDA_HOME", "OCL_ICD_FILENAMES", "OCL_ICD_VENDORS":
    if variable in os.environ:
        config.environment[variable] = os.environ[variable]
config.environment["POCL_CACHE_DIR"] = os.path.join(config.test_exec_root, "pocl-cache")
# Each test compiles for itself, and leaves nothing in the home folder.
config.environment["SPOOL_CACHE_DIR"] = ""
cuda_home = os.environ.get("CUDA_HOME", "/usr/local/cuda")
config.substitutions.append(("%cuda_home", cuda_home))
if os.path.isfile(os.path.join(cuda_home, "bin", "ptxas")):
    config.available_features.add("cuda-toolkit")
# Under AddressSanitizer, PoCL's LLVM cannot be kept apart from Spool's.
if not config.sanitize:
    # The device is looked for before the model.
    probe = [os.path.join(config.spool_binary_dir, "bin", "spool-run"), "--target=opencl", "no-such-model"]
    if b"no-such-model" in subprocess.run(probe, capture_output=True, env=config.environment).stderr:
        config.available_features.add("opencl")
