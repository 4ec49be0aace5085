#include <nanobind/nanobind.h>

void bind_switch(nanobind::module_& module);
void bind_sim(nanobind::module_& module);
void bind_embedded(nanobind::module_& module);

NB_MODULE(_softswitch, module) {
  bind_switch(module);
#ifdef P4QOS_WITH_SIM
  bind_sim(module);
#endif
#ifdef P4QOS_WITH_EMBEDDED
  bind_embedded(module);
#endif
}
