stint(1)

# NAME

stint - run a workflow on Slurm, sizing each job from earlier results

# SYNOPSIS

*stint* [_OPTION_...] _COMMAND_ [_OPTION_...] [_ARGUMENT_...]

# DESCRIPTION

*stint* runs the workflow in *stint.toml*(5): through Slurm where *sbatch* is on
PATH, and otherwise on this machine. It remembers what is done, so the same
command resumes a run or redoes what has changed. *stint each* does the same for
one command and a list, with no workflow file. A signal stops the controller
and leaves Slurm jobs running.

A _TASK_ is an id such as *train/cats/svm*, or a prefix of whole parts, such as
*train*, which selects all below it.

# OPTIONS

These go before or after the command.

; generated: options

*-h*, *--help*
	List the commands, or a command's options.

*--version*
	Print the version.

# COMMANDS

; generated: command each

The options come before _COMMAND_. In it, *{}*, *{.}*, *{/}*, *{/.}*, *{//}*, *{#}*
and *{1}* mean what they do in *parallel*(1), as do *:::*, *:::+* and *::::*. A
second call runs only what has failed or changed.

; generated: command init

; generated: command run

With _TASK_, run only those tasks and what they need. A parameter that the
workflow does not use is an error. Without *--reset-params*, a run stops if
leaving out an earlier parameter would replace a finished result. *--continue*
keeps the parameters of the last run.

; generated: command check

; generated: command plan

It changes nothing, and exits 1 if a task is sure to fail the run.

; generated: command prepare

; generated: command status

With *--json* or *-q*, *--watch* waits and then shows the run once.

; generated: command ls

; generated: command logs

A Slurm job id works for _TASK_.

; generated: command explain

A Slurm job id works for _TASK_.

; generated: command why

; generated: command results

; generated: command report

; generated: command graph

; generated: command cancel

With _TASK_, cancel only these tasks or Slurm job ids.

; generated: command limit

_NAME_ is *jobs*, *cpus*, *mem*, *gpus*, a pool, or a step for its
*max\_parallel*. Tasks that need more than a lowered limit wait until it is
raised.

; generated: command clean

An unfinished run keeps them.

; generated: command offers

; generated: command config

; generated: command doctor

If the job has not ended in time, it exits 75.

; generated: command replay

# SETTINGS

The first that is given wins: a flag, the environment, the workflow file, the
file of *--config*, the user's file, the site's file. Each flag is a key in
*stint.toml*(5) and a variable: *--file-wait* is *file\_wait* and
*STINT\_FILE\_WAIT*. *run* takes them all, and other commands take those that
bear on them.

; generated: flags

# ENVIRONMENT

; generated: variables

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
	The state, beside the workflow. Compute nodes must see it. It can be read
	only by those who can read the workflow and its *--params* files, and changed
	only by those who can write the workflow and its folder.

_~/.config/stint/config.toml_
	The user's settings. *XDG\_CONFIG\_HOME* moves it.

_~/.local/state/stint/runs_
	Where the user's runs are, for *ls*. *XDG\_STATE\_HOME* moves it.

_/etc/stint/config.toml_
	The site's settings. No user can raise the limits in its *[site]* table.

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

Compress each file in a few jobs:

```
stint each --mem 1G 'gzip -9 {}' ::: *.fq
```

Run in the background, and get mail at the end:

```
stint run --detach --on-exit 'mail -s "stint: $STINT_EXIT_STATUS" "$USER"'
stint status --watch
```

# SEE ALSO

*stint.toml*(5), *sbatch*(1), and the manual in _PREFIX/share/doc/stint_.
