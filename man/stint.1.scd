stint(1)

# NAME

stint - run a workflow on Slurm, sizing each job from earlier results

# SYNOPSIS

*stint* [_OPTION_...] _COMMAND_ [_OPTION_...] [_ARGUMENT_...]

# DESCRIPTION

*stint* runs the workflow in *stint.toml*(5): through Slurm where *sbatch* is on
PATH, and otherwise on this machine. It remembers what is done, so the same
command resumes a run or redoes what has changed. A signal stops the controller
and leaves Slurm jobs running.

A _TASK_ is an id such as *train/cats/svm*, or a prefix of whole parts, such as
*train*, which selects all below it.

# OPTIONS

These go before or after the command.

*-f*, *--file* _FILE_
	The workflow file. The default is _stint.toml_.

*-C*, *--directory* _DIR_
	Change to this folder first.

*--state-dir* _DIR_
	Where state is kept. The default is _.stint_ beside the workflow. Compute
	nodes must see it.

*--config* _FILE_
	A configuration file, which outranks the user's and the site's.

*-q*, *--quiet*
	Print only failures and errors.

*-v*, *--verbose*
	Print more.

*-h*, *--help*
	List the commands, or a command's options.

*--version*
	Print the version.

# COMMANDS

## init

Write a starter workflow. It never overwrites a file.

## run [TASK...]

Run the workflow, or resume it. With _TASK_, run only those tasks and what they
need.

*--set* _KEY=VALUE_
	Set a parameter. A key such as *a.b* reaches into tables. One that the
	workflow does not use is an error.

*--params* _FILE_
	Replace parameters from a data file.

*--reset-params*
	Go without the parameters of earlier runs. Otherwise a run stops if leaving
	one out would replace a finished result.

*--force* _TASK_
	Run this task again, and set aside files that stint did not make.

*--accept* _TASK_
	Count this task done, with its outputs as they are.

*--detach*
	Go on in the background.

*--once*
	Collect and submit what can be now, and exit 75 if work remains.

*--continue*
	Carry on the last run with its parameters, and without trying its failed
	tasks again.

*--junit* _FILE_
	Write the tasks' results as JUnit XML, for a CI system.

*-n*, *--dry-run*
	As *stint plan*.

## check

Find every mistake that can be found without running.

*--set* _KEY=VALUE_, *--params* _FILE_, *--reset-params*
	As for *run*.

*--json*
	Print JSON.

## plan [TASK...]

Show what would run and why, and change nothing. *-v* adds the sbatch lines.
It exits 1 if a task is sure to fail the run.

*--set* _KEY=VALUE_, *--params* _FILE_, *--reset-params*, *--force* _TASK_, *--accept* _TASK_
	As for *run*.

*--json*
	Print JSON.

## status [TASK...]

Show how the run stands, from any terminal. It makes no Slurm call.

*-w*, *--watch*
	Keep showing it until the controller stops. With *--json* or *-q*, wait and
	then show it once.

*--json*
	Print JSON.

## logs TASK

Print a task's output. A Slurm job id works for _TASK_.

*--follow*
	Keep printing until the task ends or the controller stops. So does a *-f*
	with no workflow file after it.

*--attempt* _N_
	Print that of the Nth attempt, and not the last.

*--json*
	Print JSON.

## explain TASK

Say why a task waits or ran, and how its request was worked out. A Slurm job id
works for _TASK_.

*--json*
	Print JSON.

## cancel [TASK...]

Cancel this workflow's jobs, or only those of these tasks or Slurm job ids.

## limit NAME N

Change a limit until the run finishes. _NAME_ is *jobs*, *cpus*, *mem*, *gpus*,
a pool, or a step for its *max\_parallel*. Tasks that need more than a lowered
limit wait until it is raised.

## clean

Remove old logs and records, and never outputs. An unfinished run keeps them.

*--all*
	Also forget which tasks are done, so that all run again.

## offers

List where a request fits, the tightest fit first.

*--mem* _SIZE_, *--gpus* _N_
	Memory and GPUs for each node.

*--cpus* _N_, *--nodes* _N_, *--time* _TIME_
	CPUs, nodes and run time.

*--gpu-type* _NAME_, *--gpu-mem* _SIZE_
	The type of GPU, and the least memory of each.

*--constraint* _FEATURES_
	Features, as for sbatch.

*--limit* _N_
	The most offers to list. The default is 20.

*--json*
	Print JSON.

## config

Show each setting, and where it came from.

*--json*
	Print JSON.

## doctor

Check with one small job whether this site will work, and exit 1 if not. If the
job has not ended in time, exit 75.

*--wait* _DURATION_
	How long to wait for the job. The default is 10 minutes.

*--json*
	Print JSON.

## report

Write the run's graph, timeline, usage and failures as one HTML file.

*-o*, *--output* _FILE_
	Where to write it. The default is _stint-report.html_, and *-* is standard
	output.

## graph

Print the graph of the steps.

*--format* _FORMAT_
	*dot*, the default, or *mermaid*.

## replay TRACE

Try stint's memory sizing on a CSV trace of a past run, or a Nextflow trace.

*--requests*
	Print each row's first request in bytes, one a line.

*--json*
	Print JSON.

# SETTINGS

The first that is given wins: a flag, the environment, the workflow file, the
file of *--config*, the user's file, the site's file. Each flag is a key in
*stint.toml*(5) and a variable: *--file-wait* is *file\_wait* and
*STINT\_FILE\_WAIT*. *run* takes them all, and other commands take those that
bear on them.

*--executor* _NAME_
	*slurm*, *local* or *auto*.

*--fail-fast*
	After a failure, submit no more and let running jobs end.

*--on-exit* _COMMAND_
	Run this at the end, with the summary on its standard input and the exit
	status in *STINT\_EXIT\_STATUS*.

*--account* _NAME_, *--partition* _NAME_, *--qos* _NAME_
	The defaults for steps that name none.

*--jobs* _N_
	The most Slurm jobs in flight. The default is 1000.

*--cpus* _N_, *--mem* _SIZE_, *--gpus* _N_
	The most in use at once.

*--queue-check-interval* _TIME_
	The time between polls of squeue. The default is 30 seconds.

*--submit-rate* _N_
	sbatch calls a second, after a burst of 20. The default is 2.

*--command-timeout* _TIME_
	The longest wait for one Slurm command. The default is 150 seconds.

*--file-wait* _TIME_
	The longest wait for files that show up late. The default is 90 seconds.

*--use-mem-per-cpu*
	Request memory for each CPU, for sites that refuse a total.

*--partitions* _A,B_
	The candidates for *partition = "auto"*.

# ENVIRONMENT

*SLURM\_QUEUE\_CHECK\_INTERVAL*, *SBATCH\_ACCOUNT*, *SBATCH\_PARTITION*, *SBATCH\_QOS*
	Read like the *STINT\_* variable of the same setting, which outranks them.

*SBATCH\_TIMELIMIT* and sbatch's other variables
	Hold where a step sets nothing, except for those that choose GPUs, a cluster,
	or an option that stint needs itself.

*SLURM\_CLUSTERS*
	The cluster for jobs whose step names none.

*STINT\_STATE\_DIR*
	As *--state-dir*.

*STINT\_SITE\_CONFIG*
	The site's configuration file.

*STINT\_JOB\_BINARY\_*MACHINE
	A build of stint for nodes of another architecture, as *uname -m* names it.

*NO\_COLOR*
	Turns colour off.

# FILES

_.stint/_
	The state, beside the workflow. It can be read only by those who can read the
	workflow and its *--params* files, and changed only by those who can write the
	workflow and its folder.

_~/.config/stint/config.toml_
	The user's settings. *XDG\_CONFIG\_HOME* moves it.

_/etc/stint/config.toml_
	The site's settings. Its *[site]* table may set *calls\_per\_minute*,
	*max\_jobs* and *local\_cpus*, which no user can raise.

_~/.cache/stint_
	Slurm's answers, which a user's workflows share. *XDG\_CACHE\_HOME* moves it.

# EXIT STATUS

*0*
	All is done.

*1*
	A task failed or was cancelled, or *plan* foresees a failure. Or *cancel* left
	jobs, *offers* found no fit, or *doctor* found a problem.

*2*
	The usage, the workflow or the state folder is wrong.

*75*
	Work remains after *--once*, or the job of *doctor* has not ended.

*128+N*
	Signal N stopped the controller.

# EXAMPLES

Run in the background, and get mail at the end:

```
stint run --detach --on-exit 'mail -s "stint: $STINT_EXIT_STATUS" "$USER"'
stint status --watch
```

# SEE ALSO

*stint.toml*(5), *sbatch*(1), and the manual in _PREFIX/share/doc/stint_.
