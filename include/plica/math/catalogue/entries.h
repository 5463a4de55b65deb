// The mathematics of every line of plica/catalogue.h.
#pragma once

#include "plica/catalogue.h"
#include "plica/math/catalogue/product.h"
#include "plica/math/differences/beta.h"
#include "plica/math/distributions/dirichlet.h"
#include "plica/math/distributions/poisson.h"
#include "plica/math/distributions/student.h"
#include "plica/math/gamma/gamma.h"
#include "plica/math/gamma/polygamma_entries.h"
#include "plica/math/incomplete/entries.h"
