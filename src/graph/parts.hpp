#pragma once

#include "acceptor.hpp"
#include "cache_planner.hpp"
#include "checker.hpp"
#include "evaluator.hpp"
#include "examiner.hpp"
#include "expander.hpp"
#include "file_functions.hpp"
#include "file_sizes.hpp"
#include "glob_filter.hpp"
#include "glob_function.hpp"
#include "input_checker.hpp"
#include "input_finder.hpp"
#include "key_fields.hpp"
#include "makers.hpp"
#include "matcher.hpp"
#include "needs.hpp"
#include "outcomes.hpp"
#include "outliner.hpp"
#include "output_checker.hpp"
#include "output_claims.hpp"
#include "output_index.hpp"
#include "prefetcher.hpp"
#include "problems.hpp"
#include "project_paths.hpp"
#include "purged_files.hpp"
#include "read_function.hpp"
#include "recent_files.hpp"
#include "replacer.hpp"
#include "resources.hpp"
#include "results.hpp"
#include "run_decider.hpp"
#include "run_reasons.hpp"
#include "schema_1_inputs.hpp"
#include "selection.hpp"
#include "shared_outputs.hpp"
#include "software.hpp"
#include "source_stamps.hpp"
#include "staleness.hpp"
#include "step_order.hpp"
#include "surroundings.hpp"
#include "temp_files.hpp"
#include "temp_space.hpp"
#include "temp_view.hpp"
#include "trace.hpp"
#include "users.hpp"
#include "value_cache.hpp"
#include "value_texts.hpp"
#include "work_builder.hpp"

namespace stint::graph {

/// Builds the classes of this folder, and gives each the others that it uses. Those stand above it here, but
/// for a few callbacks. Only Graph and Preview, which pass calls on to the classes, may use this struct.
struct Parts {
  Parts(const workflow::Workflow& model, Files& disk, History& past, Options given);
  Parts(const Parts&) = delete;

  /// Forgets what has been seen of files, since they may have changed.
  void refresh() {
    files.refresh();
    sources.forget_files();
  }

  const workflow::Workflow& workflow;
  const Options options;
  RecentFiles files;
  History& history;

  // The tasks, and what is known of them.
  const ProjectPaths project;
  Tasks tasks;
  Trace trace;
  NeedsTable needs;
  StepOrder order;
  Selection selection;
  Problems problems;
  RunReasons reasons;
  ValueCache cache;

  // Files.
  OutputIndex output_index;
  OutputChecker output_checker;
  Makers makers;
  SourceStamps sources;
  FileSizes sizes;
  ValueTexts texts;
  Surroundings surroundings;
  Users users;
  PurgedFiles purged;
  TempSpace space;
  TempFiles temps;

  // Expressions.
  KeyFields key_fields;
  Matcher matcher;
  Results results;
  TempView temp_view;
  GlobFilter glob_filter;
  GlobFunction glob;
  ReadFunction read;
  FileFunctions file_functions;
  Evaluator evaluator;

  // The stages in the life of a task.
  Software software;
  Expander expander;
  OutputClaims claims;
  InputChecker input_checker;
  InputFinder inputs;
  Outliner outliner;
  Schema1Inputs schema_1;
  Staleness staleness;
  SharedOutputs shared;
  Replacer replacer;
  Acceptor acceptor;
  ResourceKeys resources;
  CachePlanner cache_planner;
  WorkBuilder work;
  Outcomes outcomes;
  RunDecider decider;
  Prefetcher prefetcher;
  Examiner examiner;
  Checker checker;
};

}  // namespace stint::graph
