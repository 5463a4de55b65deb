#include "sampler/metal/precision.h"
