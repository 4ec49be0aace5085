// The whole p4qos program, with the measure.p4 beside this file in place of its own.
#include <core.p4>
#include <v1model.p4>

#define P4QOS_V1MODEL_MEASURE_P4
#include "measure.p4"

#include <v1model/p4qos.p4>
