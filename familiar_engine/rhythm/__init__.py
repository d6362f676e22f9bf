"""When the familiar acts: schedules, alarms, sleep, the spend cap and routes."""
