#include "revision.h"

int Revision() { return REVISION; }
