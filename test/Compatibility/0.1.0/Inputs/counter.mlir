// Adds `gain * steps[0]` to `total`, and fails afterwards if that is negative.
func.func @main(%total: tensor<i32> {spool.variable = dense<100> : tensor<i32>},
                %steps: tensor<?xi32> {spool.name = "steps"},
                %gain: tensor<i32> {spool.variable = dense<2> : tensor<i32>})
    -> (tensor<i32> {spool.variable = 0}, tensor<i32> {spool.name = "total"}) {
  %first = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %old = tensor.extract %total[] : tensor<i32>
  %step = tensor.extract %steps[%first] : tensor<?xi32>
  %factor = tensor.extract %gain[] : tensor<i32>
  %change = arith.muli %step, %factor : i32
  %new = arith.addi %old, %change : i32
  %updated = tensor.insert %new into %total[] : tensor<i32>
  %ok = arith.cmpi sge, %new, %zero : i32
  spool.check %ok, OutOfRange, "the total is {}"(%new : i32) loc("guard")
  return %updated, %updated : tensor<i32>, tensor<i32>
}
