module {
  func.func @main() {
    %true = arith.constant true
    %false = arith.constant false
    spool.check %true, AlreadyExists, "passes"
    spool.check %true, Unauthenticated, "passes"
    spool.check %false, Unknown, "fails"
    return
  }
}

