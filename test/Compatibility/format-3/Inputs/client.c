#include "ledger.h"

#include <stdio.h>

int main(void) {
  const int64_t five = 5, three = 3;
  const char *const names[] = {"total", "gain"};
  const SpoolTensor gain = {SPOOL_INT64, 0, NULL, &three, NULL};
  ledger_add_inputs step = {.in_step = {SPOOL_INT64, 0, NULL, &five, NULL}};
  ledger_scaled_inputs shift = {.in_shift = step.in_step};
  ledger_add_outputs added;
  ledger_scaled_outputs scaled;
  SpoolTensor values[2];
  ledger_model *model;
  SpoolError error;
  if (ledger_create(NULL, &model, &error) ||
      ledger_add_call(model, &step, &added, &error) ||
      ledger_set_variables(model, names + 1, &gain, 1, &error) ||
      ledger_scaled_call(model, &shift, &scaled, &error) ||
      ledger_get_variables(model, names, values, 2, &error)) {
    puts(error.message);
    return 1;
  }
  printf("scaled %d\n", (int)*(const int64_t *)scaled.out_value.data);
  for (int i = 0; i < 2; ++i) {
    printf("%s %d\n", names[i], (int)*(const int64_t *)values[i].data);
    ledger_library()->release(&values[i]);
  }
  ledger_add_release(&added);
  ledger_scaled_release(&scaled);
  ledger_destroy(model);
  return 0;
}
