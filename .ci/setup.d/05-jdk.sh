# shellcheck shell=bash disable=SC2154
# A JDK 25, from conda-forge if the machine has none. Debian's own, older Java is for release-jars.
need_packages default-jre-headless

if ! JAVA_HOME=$(scripts/find-jdk 2>/dev/null); then
    need_conda openjdk-25 openjdk=25
    JAVA_HOME=$ci_cache/openjdk-25/lib/jvm
fi
# When Maven runs on another JDK, its toolchains plugin finds this one by the second name.
export JAVA_HOME JAVA25_HOME=$JAVA_HOME
