// A loaded program: its code, and the state that outlives a packet.
#pragma once

#include "executor/table.h"

namespace p4qos::executor {

// A stretch of Program's registers, counters or meters.
struct Array {
  std::string name;
  std::int32_t first = 0;
  std::size_t size = 0;
  int width = 0;          // of a register
  bool of_bytes = false;  // of a meter
};

// Fields that a digest carries, or that survive a clone, resubmission or recirculation.
struct FieldList {
  std::string name;
  Word id = 0;
  std::vector<const Field*> fields;
};

// Where the code can be entered.
enum Start {
  kArrival,      // the parser, for a packet whose fields are all zero but for those that the switch gives it
  kIngress,      // the same place, for any other packet
  kParserAlone,  // for a clone of the packet as it came in
  kEgress,
  kDeparser,
  kStarts
};

struct Program {
  explicit Program(std::string_view json);

  Json root;
  Slots slots;
  Layout layout;
  std::deque<Table> tables;
  std::vector<Table*> table_index;  // the same, for the machine
  std::vector<Array> register_arrays, counter_arrays, meter_arrays;
  std::vector<Word> registers;
  std::vector<Count> counters;
  std::vector<Meter> meters;
  std::vector<HashFunction> hashes;
  std::map<std::string, Word> errors;
  std::vector<FieldList> field_lists, digest_lists;

  // The fields of standard_metadata that are read or written between pipelines.
  struct Standard {
    Slot slot = kZero;
    Word mask = 0;
  } ingress_port, packet_length, instance_type, ingress_timestamp, egress_spec, mcast_grp, egress_rid, parser_error;

  Code code;
  std::array<std::int32_t, kStarts> starts{};

  // What the code may touch beyond the packet's own bytes.
  std::size_t lookahead_bytes = 0;
  std::size_t serialized_bytes = 0;
};

}  // namespace p4qos::executor
