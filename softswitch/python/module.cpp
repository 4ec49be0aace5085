#include <nanobind/nanobind.h>

#include "lab/frame.h"

void bind_switch(nanobind::module_& module);
void bind_feeder(nanobind::module_& module);
void bind_sim(nanobind::module_& module);
void bind_embedded(nanobind::module_& module);

NB_MODULE(_softswitch, module) {
  bind_switch(module);
  bind_feeder(module);
  module.def("frame_fields", [](const nanobind::bytes& frame) {
    const auto headers = p4qos::lab::parse(static_cast<const uint8_t*>(frame.data()), frame.size());
    return nanobind::bytes(&headers.fields, sizeof headers.fields);
  });
  module.def("frame_unread", [](const nanobind::bytes& frame) {
    return static_cast<int>(p4qos::lab::parse(static_cast<const uint8_t*>(frame.data()), frame.size()).unread);
  });
  bind_sim(module);
  bind_embedded(module);
}
