// For programs that include it by the path it had in release 0.1.0.
#include "flows/flow_work.p4"
