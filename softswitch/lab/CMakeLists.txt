add_executable(p4qos-sandbox sandbox.cpp)
add_executable(mnexec mnexec.cpp)

add_library(wires STATIC frame.cpp tap.cpp)
add_executable(p4qos-delay delay.cpp)
add_executable(p4qos-observer observer.cpp port_log.cpp)
add_executable(p4qos-relay relay.cpp)
add_executable(p4qos-traffic traffic.cpp connection.cpp green_flows.cpp open_loop.cpp tcp_flows.cpp timetable.cpp)
target_link_libraries(p4qos-delay PRIVATE wires)
target_link_libraries(p4qos-observer PRIVATE wires)
target_link_libraries(p4qos-relay PRIVATE wires)
target_link_libraries(p4qos-traffic PRIVATE wires Threads::Threads)

foreach(program p4qos-sandbox mnexec p4qos-delay p4qos-observer p4qos-relay p4qos-traffic)
  # They spend their time in the kernel, so the build's time matters more than their own.
  target_compile_options(${program} PRIVATE -O1)
  p4qos_ship(${program} _bin)
endforeach()
