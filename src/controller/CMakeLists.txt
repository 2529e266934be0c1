stint_part(controller
  SOURCES arrivals.cpp backlog.cpp budget.cpp cancel.cpp cluster_readers.cpp cluster_value.cpp controller.cpp
          dispatcher.cpp evidence.cpp file_records.cpp packing.cpp reports.cpp retry.cpp reuse.cpp
          site_picture.cpp sizer.cpp tracker.cpp verdicts.cpp
  USES graph sizing)
