#include <nanobind/nanobind.h>

void bind_switch(nanobind::module_& module);
void bind_sim(nanobind::module_& module);
void bind_embedded(nanobind::module_& module);

NB_MODULE(_softswitch, module) {
  bind_switch(module);
  bind_sim(module);
  bind_embedded(module);
}
