stint_part(controller
  SOURCES active_work.cpp attempt_recorder.cpp budget.cpp cache_lookups.cpp cancellations.cpp canceller.cpp catch_up.cpp cluster_readers.cpp
          cluster_value.cpp controller.cpp evidence.cpp exit.cpp feeder.cpp file_records.cpp gpu_sizing.cpp job_arrays.cpp
          monitor.cpp output_waiter.cpp placement.cpp pool_forecast.cpp provisioner.cpp ranking.cpp ready_queue.cpp
          records.cpp reservations.cpp retry.cpp route.cpp site_picture.cpp sizer.cpp submissions.cpp tracker.cpp
          worker_pools.cpp
  USES graph sizing protocol)
