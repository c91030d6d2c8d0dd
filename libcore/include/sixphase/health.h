/* Loop lag, utilisation and the watchdog. */
#ifndef SIXPHASE_HEALTH_H
#define SIXPHASE_HEALTH_H

#endif
