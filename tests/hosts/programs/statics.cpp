// A C++ host whose OpenCL objects live in static and thread-local objects.
#include <thread>

#include "job.h"

struct Owner {
    job owned = open_job("");
    ~Owner() {
        run_job(owned);
        close_job(owned);
    }
};

static Owner before_main;

int main() {
    std::thread([] {
        thread_local Owner of_thread;
        run_job(of_thread.owned);
    }).join();
    run_job(before_main.owned);
    puts("done");
}
