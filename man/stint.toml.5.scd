stint.toml(5)

# NAME

stint.toml - a workflow for stint

# DESCRIPTION

A workflow is a TOML file of steps. Each step makes one task, or one for
each item of its loops. An unknown key is an error.

```
[steps.construct]
run = "./construct tiles/ > {{ task.result }}"

[steps.render]
run = "./render --threads {{ task.cpus }} {{ outputs.image }}"
outputs = { image = "mosaic.png" }
mem = "construct.width * construct.height * 4B * 1.2 + 512M"
```

An expression key takes a number, a boolean, or an expression in quotes. A
template is text in which each *{{ EXPRESSION }}* is replaced by its value.

# TABLES

*params*
	Plain data, which expressions read as *params.NAME*. *--set* and *--params*
	replace it.

*let*
	Named expressions for all steps.

*defaults*
	Step keys for every step that does not set them.

*limits*
	Caps on what is in flight for the whole run. Any other name is a pool for
	*uses*.

*slurm*
	How stint deals with Slurm.

*run*
	How a run behaves.

*steps*
	The steps, each under *[steps.NAME]*. Naming a step in an expression makes a
	dependency on it.

# STEP KEYS

## Work

*run*
	The shell script, run by *bash -euo pipefail* in the workflow's folder. A
	value in *{{ }}* reaches the program byte for byte. A step without *run* is
	just its *let*s. *#SBATCH* lines, a *#!* line for another language and
	*{name}* in single braces are errors, since they would have no effect.

*foreach*
	*NAME in EXPRESSION*, with an optional *by LABEL*, or a list of such
	clauses. There is one task for each combination, and a later clause sees the
	earlier variables.

*let*
	Named expressions, worked out when used. Later steps see them like fields of
	the result.

*when*
	An expression. If it is false, the task is skipped.

*after*
	A step or a selector, or a list of them, to wait for without using a value.

*inputs*
	Files or folders that the task reads: a template, a list or a table of them.
	A missing one fails the task, and a changed one reruns it.

*outputs*
	Files or folders that the task makes: a template, a list or a table of them.
	Their parent folders are created, and a missing one fails the task.

*temp*
	The names of outputs to delete once every task that uses them is done, or
	true for all.

*result*
	A result file that the program writes anyway. By default stint chooses one,
	which *task.result* names.

*env*
	Environment variables, as a table of templates.

## Requests

Amounts are rounded up to whole MiB, minutes or units. Where one is left
out, the site's default holds.

*cpus*
	CPUs for the task, as a number or an expression.

*gpus*
	GPUs on each node, as a number or an expression.

*nodes*
	Nodes for the task, as a number or an expression.

*ntasks*
	Slurm tasks, such as MPI ranks, as a number or an expression.

*ntasks\_per\_node*
	Slurm tasks on each node, as a number or an expression.

*mem*
	Memory on each node: a size such as *4G*, a number of MiB, or an expression
	such as *learn(8G, prepare.rows)*.

*time*
	The time limit: a duration such as *2h* or *1:30:00*, a number of minutes,
	or an expression.

*gpu\_mem*
	The least memory that each GPU must have. stint picks the type of GPU.

*max\_mem*
	The most that *mem* may grow to after an out-of-memory kill.

*max\_time*
	The most that *time* may grow to after a time-out.

*gres*
	Generic resources, as for sbatch. A GPU counts as *gpus*. A template.

*gpu\_type*
	The type of GPU, as Slurm names it. A template.

*partition*
	The partition, or *auto* to let stint choose. A template; empty means the
	site's default.

*account*
	The account to charge. A template.

*qos*
	The quality of service. A template.

*constraint*
	Features that the nodes must have, as for sbatch. A template.

*sbatch\_args*
	Templates that are passed to sbatch, one argument each.

## Policy

*max\_parallel*
	The most tasks of this step that run at once. The expression sees no loop
	variable.

*uses*
	What each task draws from the pools in *[limits]*, as in *{ licence = 1 }*.

*retries*
	More attempts after the script fails. The default is 0.

*max\_failures*
	Up to this many failed tasks count as skipped for later steps, and the run
	still succeeds.

*resume*
	More attempts, with outputs kept, after a time-out or exit status 75. It is
	for programs that checkpoint.

*pack*
	How many tasks share one Slurm job, one after the other, or *auto*.

*reuse*
	If true, the task may run in a job whose earlier task has just ended.

*local*
	If true, the task runs beside the controller, and not in a Slurm job.

## Software

*modules*
	Environment modules to load first: a template or a list of them.

*conda*
	A conda environment to activate: its name, or its folder if there is a */*
	in it. A template.

*container*
	An Apptainer image to run the script in. A template. The folders of the
	task's inputs and outputs are bound, also through links.

# SETTINGS

These tables, and *[defaults]*, may also stand in a configuration file.
*stint*(1) says which source wins. A time is a number of seconds, or has a
unit, as in *2m*.

## limits

*jobs*
	The most Slurm jobs in flight, with each array element counted. The default
	is 1000.

*cpus*
	The most CPUs in use at once.

*mem*
	The most memory in use at once, such as *64G*.

*gpus*
	The most GPUs in use at once.

## slurm

*queue\_check\_interval*
	The time between polls of squeue. The default is 30 seconds.

*min\_queue\_check\_interval*
	The least *queue\_check\_interval* that anyone may use. Only the site's file
	sets it. The default is 1 second.

*submit\_rate*
	sbatch calls a second, after a burst of 20. The default is 2.

*command\_timeout*
	The longest wait for one Slurm command. The default is 150 seconds.

*file\_wait*
	The longest wait for files that show up late on a shared filesystem. The
	default is 90 seconds.

*use\_mem\_per\_cpu*
	If true, memory is requested with *--mem-per-cpu*, for sites that refuse
	*--mem*.

*partitions*
	The candidates for *partition = "auto"*. The default is all that the user
	may use.

*gpu\_memory*
	The memory of each type of GPU, for *gpu\_mem*, as in *{ a100 = "40G" }*.

## run

*executor*
	*slurm*, *local* or *auto*. The default, *auto*, is Slurm where sbatch is on
	PATH.

*fail\_fast*
	If true, nothing more is submitted after a failure, and running jobs are
	left to end.

*on\_exit*
	A shell command that runs at the end, with the summary on its standard input
	and the exit status in *$STINT\_EXIT\_STATUS*.

# EXPRESSIONS

Expressions look like Python's: numbers, strings, lists, *a.b*, *a[-1]*,
arithmetic, comparisons, *and*, *or*, *not*, *in*, *x if c else y* and *[f
for x in xs if c]*. *a ?? b* is b where a is missing.

Sizes take *B*, *K*, *M*, *G* or *T*, in powers of 1024. Durations take *s*,
*min*, *h* or *d*. A computed *mem* or *time* must have a unit.

*params.NAME*
	A parameter. Loop variables and *let*s go by their bare names.

*STEP*
	The fields of that step's result, its named outputs, its *let*s and its loop
	variables. Tasks are matched on the loop variables that the two steps share.
	If the other step has more variables, this is the list of all matching
	tasks.

*STEP[KEY = VALUE, ...]*
	A selector, which replaces that matching. *STEP[]* is all of the step's
	tasks. KEY is a loop variable of the step, or a field of one, as in
	*row.sample* or *row['Sample ID']*. It is missing if no task has a literal
	VALUE.

*inputs, outputs*
	This task's paths.

*task*
	Its *id*, *result* and *attempt*, and the granted *cpus*, *gpus*, *mem* and
	*time*.

*cluster*
	The *nodes*, *partitions*, *max\_cpus* and *max\_mem* that this user may
	use.

*learn(GUESS, FEATURE...)*
	The size or duration that this step's past tasks suggest for these features,
	with a margin. It is GUESS until there is evidence.

Other functions include *min*, *max*, *sum*, *mean*, *len*, *ceil*, *floor*,
*round*, *clamp*, *range*, *unique*, *sorted*, *join*, *str*, *int*, *isfinite*,
*basename*, *dirname*, *stem*, *glob*, *size*, *exists*, *read*,
*json\_file*, *list\_file* and *raw*.

# RERUNS

A finished task runs again if its script, the values in it or its environment
changed, if the content of a declared input or of a file that the script names
changed, if an output is missing, or if a task that it names in *run*,
*inputs*, *env* or *after* ran again. A change of resources reruns nothing.

stint deletes only outputs that it made and that are unchanged. It sets
anything else aside as _.stint-kept.N.NAME_. The last good output is in
_.stint-old.NAME_ until its task succeeds again.

# FILES

_PREFIX/share/stint/stint.schema.json_
	A JSON Schema of this format, for completion in editors.

# SEE ALSO

*stint*(1), *sbatch*(1), and the manual in _PREFIX/share/doc/stint_.
