"""Print functions that use one container in each of N steps: long_chains.py N"""

import sys

STEPS = range(int(sys.argv[1]))

print("!x = tensor<4xf32>\n!list = !spool.list<!x>\n!array = !spool.array<!x>\n!stack = !spool.stack<!x>")
print("func.func private @use(index, !x)")

print("func.func @lists(%x: !x, %size: index, %i: index) {\n%l0 = spool.list_reserve %size : !list")
for k in STEPS:
    print(f"%l{k + 1} = spool.list_set %x, %l{k}[%i] : !x, !list")
    print(f"%n{k} = spool.list_length %l{k + 1} : !list\n%x{k} = spool.list_get %l{k + 1}[%i] : !list -> !x")
    print(f"call @use(%n{k}, %x{k}) : (index, !x) -> ()")
print("return\n}")

print("func.func @arrays(%x: !x, %size: index) {\n%a = spool.array_create %size {clear_after_read = false} : !array")
for k in STEPS:
    print(f"%i{k} = arith.constant {k} : index\nspool.array_write %x, %a[%i{k}] : !x, !array")
    print(f"%n{k} = spool.array_size %a : !array\n%x{k} = spool.array_read %a[%i{k}] : !array -> !x")
    print(f"call @use(%n{k}, %x{k}) : (index, !x) -> ()")
print("return\n}")

print("func.func @stacks(%x: !x) {\n%any = arith.constant -1 : index\n%s = spool.stack_create %any : !stack")
for _ in STEPS:
    print("spool.stack_push %x, %s : !x, !stack")
for k in STEPS:
    print(f"%x{k} = spool.stack_pop %s : !stack -> !x")
print("return\n}")
