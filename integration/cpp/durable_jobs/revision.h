#pragma once

// Which build of the program this is: 1 or 2.
int Revision();
