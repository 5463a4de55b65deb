/// All of plica.
#pragma once

#include "plica/context.h"
#include "plica/error.h"
#include "plica/filter.h"
#include "plica/functions.h"
#include "plica/gamma.h"
#include "plica/likelihood.h"
#include "plica/metal.h"
#include "plica/samplers.h"
#include "plica/tiles.h"
#include "plica/triangle.h"
#include "plica/view.h"
#include "plica/window.h"
