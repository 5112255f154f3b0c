import "@angular/compiler";
import "../node_modules/@angular/material/prebuilt-themes/azure-blue.css";
import { Component, computed, enableProdMode, inject, signal } from "@angular/core";
import { FormControl, FormsModule, ReactiveFormsModule, Validators } from "@angular/forms";
import { MatAutocompleteModule } from "@angular/material/autocomplete";
import { MatButtonModule } from "@angular/material/button";
import { MatCheckboxModule } from "@angular/material/checkbox";
import { provideNativeDateAdapter } from "@angular/material/core";
import { MatDatepickerModule } from "@angular/material/datepicker";
import { MatDialog, MatDialogModule } from "@angular/material/dialog";
import { MatInputModule } from "@angular/material/input";
import { MatMenuModule } from "@angular/material/menu";
import { MatProgressSpinnerModule } from "@angular/material/progress-spinner";
import { MatRadioModule } from "@angular/material/radio";
import { MatSelectModule } from "@angular/material/select";
import { MatSlideToggleModule } from "@angular/material/slide-toggle";
import { MatSliderModule } from "@angular/material/slider";
import { MatSnackBar } from "@angular/material/snack-bar";
import { MatTabsModule } from "@angular/material/tabs";
import { bootstrapApplication } from "@angular/platform-browser";
import template from "./angular_material.html";
import * as app from "./app.js";

@Component({
  selector: "div[id=root]",
  template,
  imports: [
    FormsModule, ReactiveFormsModule, MatAutocompleteModule, MatButtonModule, MatCheckboxModule,
    MatDatepickerModule, MatDialogModule, MatInputModule, MatMenuModule, MatProgressSpinnerModule,
    MatRadioModule, MatSelectModule, MatSlideToggleModule, MatSliderModule, MatTabsModule,
  ],
})
class Gallery {
  app = app;
  on = app.on;
  tabs = Object.keys(app.PANELS);
  state = signal(app.get());
  search = signal("");
  cities = computed(() => app.CITIES.filter((city) => city.toLowerCase().includes(this.search())));
  day = computed(() => this.state().due);
  due = computed(() => app.toDate(this.day()));
  email = new FormControl("", [Validators.required, Validators.email]);
  dialog = inject(MatDialog);

  constructor() {
    const snackBar = inject(MatSnackBar);
    app.subscribe((state) => this.state.set(state));
    app.onNotice(({ text }) => snackBar.open(text, undefined, { duration: 5000 }));
    this.email.valueChanges.subscribe(app.typeEmail);
  }

  ask(question) {
    app.openDialog();
    this.dialog.open(question).afterClosed().subscribe((isConfirmed) => {
      app.closeDialog();
      if (isConfirmed) this.on.folder?.();
    });
  }
}

enableProdMode();
bootstrapApplication(Gallery, { providers: [provideNativeDateAdapter()] });
