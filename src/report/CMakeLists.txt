stint_part(report SOURCES diagram.cpp escape.cpp junit.cpp page.cpp USES store)
stint_embed(stint_report page/page.html page/page.css page/common.js page/graph.js page/timeline.js page/usage.js page/values.js page/workers.js
            page/main.js)
