// What the controls that follow or count flows tell each other, as a struct.
#include "steps.p4"

#include "../shared/flows/work.p4"
