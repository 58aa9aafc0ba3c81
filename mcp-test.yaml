# The cases that `toolbarn check` runs in every mode, and against staging. docs/test-matrix.md explains the format.
timeout: 30
retries: 2

users:
  matrix-owner: {token: MCP_TOKEN_OWNER, roles: [admin]}
  matrix-guest: {token: MCP_TOKEN_GUEST}

environments:
  staging:
    url: ${STAGING_URL}
    timeout: 35 # past the gateway's own 30 s, so that its answer is the one reported

x-tasks: &tasks
  state:
    tool: list_tasks
    arguments: {limit: 1000}
    ignore: updated_at
  # By title and not by a captured id, so that a task whose answer was lost is removed too.
  cleanup:
    - tool: list_tasks
      arguments: {limit: 1000}
      capture:
        made: tasks[?starts_with(title, '${RUN_ID}')].task_id
    - tool: delete_task
      for_each: ${made}
      arguments: {task_id: "${item}"}

fixtures:
  - name: a task
    state: {tool: list_tasks, arguments: {limit: 1000}}
    tool: add_task
    arguments: {title: "Water the peas ${RUN_ID}", priority: low, due_date: 2027-01-05}
    capture: {TASK_ID: task.task_id}
    cleanup: {tool: delete_task, arguments: {task_id: "${TASK_ID}"}}

cases:
  # Todo: reads

  - name: tasks can be listed
    tool: list_tasks
    arguments: {limit: 1}
    expect: {success: true, "length(tasks) <= `1`": true}

  - name: a pending task is listed as pending, and not as completed
    steps:
      - tool: list_tasks
        arguments: {status: pending, limit: 1000}
        expect:
          tasks[?task_id == '${TASK_ID}']: [{completed: false, due_date: 2027-01-05}]
      - tool: list_tasks
        arguments: {status: completed, limit: 1000}
        expect:
          tasks[?task_id == '${TASK_ID}']: []

  - name: a limit that is not a number is refused
    tool: list_tasks
    arguments: {limit: many}
    error: VALIDATION_ERROR
    expect:
      keys(error.details.fields): [limit]

  - name: another user's task is not listed
    user: matrix-guest
    tool: list_tasks
    expect:
      tasks[?task_id == '${TASK_ID}']: []

  - name: nobody lists tasks in another's name
    tool: list_tasks
    arguments: {user_id: matrix-guest}
    error: AUTHORIZATION_ERROR

  # Todo: writes

  - name: a task is added, changed, completed and deleted
    <<: *tasks
    steps:
      - tool: add_task
        arguments: {title: "${RUN_ID} sow", description: tray 4, due_date: 2027-01-05}
        expect:
          task: {title: "${RUN_ID} sow", priority: medium, due_date: 2027-01-05, completed: false}
        capture: {task: task.task_id}
      - tool: update_task
        arguments: {task_id: "${task}", priority: high, clear: [due_date]}
        expect:
          task: {priority: high, due_date: null, description: tray 4}
      - tool: complete_task
        arguments: {task_id: "${task}"}
        expect: {task.completed: true}
        capture: {completed_at: task.completion_timestamp}
      - tool: complete_task
        arguments: {task_id: "${task}"}
        expect: {task.completion_timestamp: "${completed_at}"}
      - tool: delete_task
        arguments: {task_id: "${task}"}
        expect: {task.task_id: "${task}"}
      - tool: complete_task
        arguments: {task_id: "${task}"}
        error: TASK_NOT_FOUND

  - name: a task that is sent twice with one key is added once
    <<: *tasks
    steps:
      - tool: add_task
        arguments: &once {title: "${RUN_ID} once", idempotency_key: "${RUN_ID}"}
        capture: {task: task.task_id}
      - tool: add_task
        arguments: *once
        expect: {task.task_id: "${task}"}
      - tool: add_task
        arguments: {<<: *once, priority: high}
        error: CONFLICT

  - name: a task's priority is changed and restored
    state:
      tool: list_tasks
      arguments: {limit: 1000}
      ignore: updated_at
      capture:
        priority: tasks[?task_id == '${TASK_ID}'].priority | [0]
    tool: update_task
    arguments: {task_id: "${TASK_ID}", priority: high}
    expect: {task.priority: high}
    cleanup:
      tool: update_task
      arguments: {task_id: "${TASK_ID}", priority: "${priority}"}

  - name: another user cannot delete a task
    <<: *tasks
    steps:
      - tool: add_task
        arguments: {title: "${RUN_ID} mine"}
        capture: {task: task.task_id}
      - tool: delete_task
        user: matrix-guest
        arguments: {task_id: "${task}"}
        error: AUTHORIZATION_ERROR
