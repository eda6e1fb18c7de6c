#include "job.h"

void Java_Host_compute(void *environment, void *class) {
    struct job job = open_job("");
    run_job(job);
    close_job(job);
}
