# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(fix-throttle-examples C CXX)
set(CMAKE_CXX_STANDARD 14)

find_package(fix-throttle 0.2 REQUIRED)

add_executable(session session.c)
target_link_libraries(session PRIVATE fix-throttle::shared)

add_executable(spend spend.cpp)
target_link_libraries(spend PRIVATE fix-throttle::static)
