// Pushes each running sum of `rows` on a list, and stacks them.
func.func @main(%rows: tensor<?x64xf32>) -> tensor<?x64xf32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %width = arith.constant 64 : index
  %unlimited = arith.constant -1 : index
  %start = arith.constant dense<0.0> : tensor<64xf32>
  %count = tensor.dim %rows, %zero : tensor<?x64xf32>
  %empty = spool.list_empty %unlimited shape(%width) : !spool.list<tensor<64xf32>>
  %last, %all = scf.for %t = %zero to %count step %one iter_args(%sum = %start, %list = %empty)
      -> (tensor<64xf32>, !spool.list<tensor<64xf32>>) {
    %row = tensor.extract_slice %rows[%t, 0] [1, 64] [1, 1] : tensor<?x64xf32> to tensor<64xf32>
    %space = tensor.empty() : tensor<64xf32>
    %next = linalg.add ins(%sum, %row : tensor<64xf32>, tensor<64xf32>) outs(%space : tensor<64xf32>) -> tensor<64xf32>
    %longer = spool.list_push %next, %list : tensor<64xf32>, !spool.list<tensor<64xf32>>
    scf.yield %next, %longer : tensor<64xf32>, !spool.list<tensor<64xf32>>
  }
  %sums = spool.list_stack %all : !spool.list<tensor<64xf32>> -> tensor<?x64xf32>
  return %sums : tensor<?x64xf32>
}
